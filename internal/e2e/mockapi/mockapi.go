// Package mockapi stands in for Anthropic's, OpenAI's and Google's servers in tests.
//
// Each turn has the agent run one shell command; the answer is then
// "MOCK-DONE" and that command's output. It logs each word like MARK-THIS that a request contains.
// It logs credentials whole, so give it made-up ones only.
package mockapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
)

// Done starts the answer that ends a turn.
const Done = "MOCK-DONE"

// AskServer is a command that has the agent call the tool "whoami" of its MCP server "mine" instead.
const AskServer = "whoami of mine"

var mark = regexp.MustCompile(`MARK-[A-Z]+|You run in a boxenv sandbox.*?boxenv explain`)

// Provider serves the three protocols, and the first two's login servers.
type Provider struct {
	// Command is the shell command that each turn has the agent run.
	Command string
	// Log gets one line for each request.
	Log io.Writer

	mu      sync.Mutex
	counter atomic.Int64
	logins  [2]logins
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	credential := r.Header.Get("X-Api-Key") + r.Header.Get("X-Goog-Api-Key") +
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	p.logf("%s %s%s credential=%s", r.Method, r.Host, r.URL.Path, credential)
	for _, word := range mark.FindAll(body, -1) {
		p.logf("saw %s", word)
	}
	switch path := r.URL.Path; {
	case r.Header.Get("Upgrade") != "":
		fail(w, http.StatusUpgradeRequired, "no WebSockets here")
	case strings.HasSuffix(path, "/oauth/token"):
		p.refresh(w, body)
	case strings.HasSuffix(path, "/accounts/check"):
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"accounts":[{"id":%q,"structure":"personal","plan_type":"plus",`+
			`"workspace_backend_origin":"https://chatgpt.com",`+
			`"account_routing_override":"NO_CONSTRAINT"}],"account_ordering":[%[1]q],"default_account_id":%[1]q}`,
			p.account(credential))
	case strings.HasSuffix(strings.ToLower(path), "generatecontent"):
		p.content(w, body, strings.Contains(path, ":stream"))
	case strings.HasSuffix(path, ":streamRawPredict"):
		// Vertex AI serves Anthropic's protocol under this path.
		p.messages(w, body)
	case !strings.HasSuffix(path, "/v1/messages") && !strings.HasSuffix(path, "/responses"):
		fail(w, http.StatusNotFound, "not found")
	case p.expired(credential):
		fail(w, http.StatusUnauthorized, "OAuth token has expired")
	case strings.HasSuffix(path, "/v1/messages"):
		p.messages(w, body)
	default:
		p.responses(w, body)
	}
}

func (p *Provider) logf(format string, values ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintf(p.Log, format+"\n", values...)
}

func (p *Provider) id(prefix string) string { return fmt.Sprintf("%s_%d", prefix, p.counter.Add(1)) }

func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"mock_error","message":%s}}`, quote(message))
}

// event writes one server-sent event. fields is JSON without the braces, and may be empty.
func event(w http.ResponseWriter, kind, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	if fields != "" {
		fields = "," + fields
	}
	fmt.Fprintf(w, "event: %[1]s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields)
}

func quote(s string) string {
	data, _ := json.Marshal(s) // A string always encodes.
	return string(data)
}
