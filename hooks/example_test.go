package hooks_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"boxenv/hooks"
)

func ExampleInstall() {
	dir, err := os.MkdirTemp("", "hooks")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	hook := filepath.Join(dir, hooks.PreCommit)

	if err := hooks.Install(hook, "/usr/bin/boxenv"); err != nil {
		panic(err)
	}
	fmt.Println(hooks.Installed(hook))

	if err := hooks.Uninstall(hook); err != nil {
		panic(err)
	}
	fmt.Println(hooks.Installed(hook))
	// Output:
	// true
	// false
}

// oneStagedFile is a repository in which a single file is about to be committed.
type oneStagedFile struct {
	hooks.Repository

	name, content string
}

func (r oneStagedFile) Staged(_ context.Context, visit func(string, io.Reader) error) error {
	return visit(r.name, strings.NewReader(r.content))
}

func ExampleCheck_Commit() {
	secrets := hooks.Secrets(map[string]string{"API_KEY": "made-up-value"})
	check := hooks.Check{
		Repository: oneStagedFile{name: "config.py", content: `KEY = "made-up-value"`},
		Secrets:    func() []hooks.Secret { return secrets },
	}
	reasons, err := check.Commit(context.Background())
	if err != nil {
		panic(err)
	}
	fmt.Println(reasons)
	// Output: [config.py holds the value of API_KEY]
}
