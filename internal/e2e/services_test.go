package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"boxenv/internal/e2e/mockapi"
)

const (
	secretsName = "org.freedesktop.secrets"
	secretsPath = "/org/freedesktop/secrets"
	loginPath   = secretsPath + "/collection/login"
)

// busConfig can start no service, so only what a test starts is on the bus.
const busConfig = `<busconfig><type>session</type><listen>%s</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

// keyring [abstract|empty] starts a session bus with an unlocked gnome-keyring
// on it, whose pid is $KEYRING. An empty bus has no keyring. keyring lock locks it.
// keyring monitor logs each caller's first call to it in $WORK/callers.log.
func cmdKeyring(ts *testscript.TestScript, _ bool, args []string) {
	mode := strings.Join(args, "")
	switch mode {
	case "lock":
		ts.Check(awaitKeyring(ts).Object(secretsName, secretsPath).Call("org.freedesktop.Secret.Service.Lock", 0,
			[]dbus.ObjectPath{loginPath}).Err)
		return
	case "monitor":
		logCallers(ts)
		return
	}
	address := "unix:path=" + filepath.Join(ts.Getenv("WORK"), "bus"+mode)
	if mode == "abstract" {
		address = strings.Replace(address, "path=", "abstract=", 1)
	}
	config := filepath.Join(ts.Getenv("WORK"), "bus.conf")
	ts.Check(os.WriteFile(config, fmt.Appendf(nil, busConfig, address), 0o600))
	bus := command(ts, "dbus-daemon", "--nofork", "--print-address", "--config-file="+config)
	ready, err := bus.StdoutPipe()
	ts.Check(err)
	background(ts, bus)
	_, err = bufio.NewReader(ready).ReadString('\n')
	ts.Check(err)
	ts.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	if mode == "empty" {
		return
	}
	daemon := command(ts, "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
	daemon.Stdin = strings.NewReader("test")
	background(ts, daemon)
	ts.Setenv("KEYRING", strconv.Itoa(daemon.Process.Pid))
	awaitKeyring(ts)
}

// awaitKeyring returns a connection to the keyring once that is unlocked. It asks for the collections first, as boxenv
// must.
func awaitKeyring(ts *testscript.TestScript) *dbus.Conn {
	bus := connect(ts)
	eventually(ts, false, "^false$", func() string {
		answer, err := bus.Object(secretsName, secretsPath).GetProperty("org.freedesktop.Secret.Service.Collections")
		if err == nil {
			answer, err = bus.Object(secretsName, loginPath).GetProperty("org.freedesktop.Secret.Collection.Locked")
		}
		if err != nil {
			return err.Error()
		}
		return answer.String()
	})
	return bus
}

func logCallers(ts *testscript.TestScript) {
	log, err := os.Create(filepath.Join(ts.Getenv("WORK"), "callers.log"))
	ts.Check(err)
	bus, calls := connect(ts), make(chan *dbus.Message, 1000)
	ts.Check(bus.BusObject().Call("org.freedesktop.DBus.Monitoring.BecomeMonitor", 0,
		[]string{"type=method_call,destination=" + secretsName}, uint32(0)).Err)
	bus.Eavesdrop(calls)
	go func() {
		defer log.Close()
		seen := map[string]bool{}
		for call := range calls {
			if caller := call.Headers[dbus.FieldSender].String(); call.Type == dbus.TypeMethodCall && !seen[caller] {
				seen[caller] = true
				fmt.Fprintln(log, call.Headers[dbus.FieldMember], call.Body)
			}
		}
	}()
}

func connect(ts *testscript.TestScript) *dbus.Conn {
	bus, err := dbus.Connect(ts.Getenv("DBUS_SESSION_BUS_ADDRESS"))
	ts.Check(err)
	ts.Defer(func() { bus.Close() })
	return bus
}

func background(ts *testscript.TestScript, cmd *exec.Cmd) {
	ts.Check(cmd.Start())
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

var providers sync.Map // by script

// provider COMMAND starts the mock at $PROVIDER, logging to $WORK/provider.log, as the proxy for all HTTPS.
func cmdProvider(ts *testscript.TestScript, _ bool, args []string) {
	log, err := os.Create(filepath.Join(ts.Getenv("WORK"), "provider.log"))
	ts.Check(err)
	provider := &mockapi.Provider{Command: args[0], Log: log}
	server, err := mockapi.Start(provider)
	ts.Check(err)
	ts.Defer(func() {
		server.Close()
		log.Close()
	})
	providers.Store(ts, provider)
	ca := filepath.Join(ts.Getenv("WORK"), "ca.pem")
	ts.Check(os.WriteFile(ca, server.CA, 0o644))
	for name, value := range map[string]string{
		"PROVIDER": server.URL, "HTTPS_PROXY": server.URL, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": ca,
		"CODEX_CA_CERTIFICATE": ca,
	} {
		ts.Setenv(name, value)
	}
}

// expire ends the provider's current access token.
func cmdExpire(ts *testscript.TestScript, _ bool, _ []string) {
	provider, _ := providers.Load(ts)
	provider.(*mockapi.Provider).Expire()
}

// login AGENT [FOLDER] gives the host the provider's first tokens, or those of its second account in that folder of the
// home.
func cmdLogin(ts *testscript.TestScript, _ bool, args []string) {
	folder, generation := "."+args[0], 0
	if len(args) > 1 {
		folder, generation = args[1], mockapi.Work
	}
	tokens := mockapi.TokensOf(generation)
	file := map[string]struct{ path, content string }{
		"claude": {".credentials.json", fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":%d,`+
			`"scopes":["user:inference","user:profile"],"subscriptionType":"max"},"mcpOAuth":{"server":{"accessToken":"host-only"}}}`,
			tokens.Access, tokens.Refresh, time.Now().Add(time.Hour).UnixMilli())},
		"codex": {"auth.json", fmt.Sprintf(`{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"tokens":{"id_token":%q,"access_token":%q,`+
			`"refresh_token":%q,"account_id":%q},"last_refresh":%q}`,
			tokens.ID, tokens.Access, tokens.Refresh, mockapi.AccountOf(generation),
			time.Now().Add(-time.Hour).UTC().Format(time.RFC3339))},
	}[args[0]]
	path := filepath.Join(ts.Getenv("HOME"), folder, file.path)
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	ts.Check(os.WriteFile(path, []byte(file.content), 0o600))
}
