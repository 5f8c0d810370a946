package standin

import (
	"strings"
	"testing"

	"boxenv/internal/plan/innerbox"
)

func TestWhichVariablesStay(t *testing.T) {
	program := &innerbox.Program{Keys: []string{"NPM_TOKEN"}, Withheld: []string{"A", "REGION"}}

	got := environment(program, []string{
		"A=x7Gk2mQ9vB4n",
		"COPY=-x7Gk2mQ9vB4n-",
		"REGION=frankfurt",
		"URL=https://frankfurt.test",
		"NPM_TOKEN=abc",
		"GH_TOKEN=abc",
		"TOKEN_TTL=5",
		"GIT_AUTHOR_NAME=A B",
	})

	const want = "URL=https://frankfurt.test NPM_TOKEN=abc TOKEN_TTL=5 GIT_AUTHOR_NAME=A B"
	if strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}
