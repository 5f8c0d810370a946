package e2e

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// serveNames is the machine's name server, for names under dns.test. It returns those that it has been asked about.
// rebind.dns.test is public the first time, and private from then on.
func serveNames(t *testing.T) func() string {
	t.Helper()
	conn := must(net.ListenPacket("udp", nameServer+":53"))
	t.Cleanup(func() { conn.Close() })
	var mu sync.Mutex
	asked, rebound := "", false
	go func() {
		packet := make([]byte, 2048)
		for n, client, err := conn.ReadFrom(packet); err == nil; n, client, err = conn.ReadFrom(packet) {
			var m dnsmessage.Message
			if m.Unpack(packet[:n]) != nil {
				continue
			}
			q := m.Questions[0]
			mu.Lock()
			asked += q.Name.String() + " "
			mu.Unlock()
			record := map[dnsmessage.Type]dnsmessage.ResourceBody{
				dnsmessage.TypeA:   &dnsmessage.AResource{A: [4]byte{203, 0, 113, 55}},
				dnsmessage.TypeSRV: &dnsmessage.SRVResource{Port: 7055, Target: dnsmessage.MustNewName("db.dns.test.")},
				dnsmessage.TypeTXT: &dnsmessage.TXTResource{TXT: []string{"replicas"}},
			}[q.Type]
			if q.Name.String() == "rebind.dns.test." && q.Type == dnsmessage.TypeA {
				if rebound {
					record = &dnsmessage.AResource{A: [4]byte{10, 9, 0, 55}}
				}
				rebound = true
			}
			m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
			if strings.HasPrefix(q.Name.String(), "absent.") {
				m.RCode = dnsmessage.RCodeNameError
			} else if record != nil {
				m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
					Body: record}}
			}
			_, _ = conn.WriteTo(must(m.Pack()), client)
		}
	}()
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return asked
	}
}

// greet has every address of the machine answer on a port with the address that was dialled, and then wait.
func greet(t *testing.T, port string) {
	t.Helper()
	listener := must(net.Listen("tcp", ":"+port))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_, _ = io.WriteString(conn, conn.LocalAddr().String()+"\n")
				_, _ = io.Copy(io.Discard, conn)
				conn.Close()
			}()
		}
	}()
}

// dialling are the words of these tests. In a box, reaches HOST [ADDRESS] connects with no proxy.
const dialling = manyRunsWords + `
reaches() { local line; read -r line </dev/tcp/$1/7055 && test "$line" = "${2:-$line}"; }
box() { boxenv run "${@:2}" -- bash -ec "$(declare -f reaches not fail); $1" >~/out 2>~/err & box=$!; }
allowing() { boxenv config set net.mode allowlist; boxenv config add net.allow "$@"; }
`

// lookups asks about a name in every type of record, and prints the codes of the answers. Then it asks about many
// names.
const lookups = `cat >lookups.py <<'END'
import socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.settimeout(20)
def ask(name, kind):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    server.sendto(b"ab\1\0\0\1\0\0\0\0\0\0" + labels + b"\0" + kind.to_bytes(2, "big") + b"\0\1", (sys.argv[2], 53))
    return server.recv(4096)[3] & 15
print(*{ask(sys.argv[1], kind) for kind in range(260)})
END
push lookups; `

func TestDirectConnections(t *testing.T) {
	once(t)
	unprivileged(t)
	asked := serveNames(t)
	greet(t, "7055")
	t.Cleanup(func() {
		if names := asked(); strings.Contains(names, "secret") || !strings.Contains(names, "told.dns.test") {
			t.Errorf("the name server was asked about %.2000s", names)
		}
	})
	each(t, dialling, map[string]string{
		"a name that is not allowed is not looked up": lookups +
			`allowing '*.dns.test'; boxenv config add net.deny secret.dns.test
			for name in secret.else.test secret.dns.test dns.test.secret.test secret.1.2.in-addr.arpa; do inside "python3 lookups.py $name 127.0.0.1"; is ~/out 3; done
			inside 'not reaches secret.else.test; not python3 lookups.py secret.dns.test ` + nameServer + `'; told 'Network is unreachable'
			inside 'python3 lookups.py told.dns.test 127.0.0.1'; is ~/out 0`,
		"nor while it waits for an answer": `allowing a.test; boxenv config set net.ask true; box 'not reaches secret.asked.test; reaches asked.dns.test'
			deny 'host secret.asked.test:7055'; grep -q 'calls itself bash' ~/asked; allow 'host asked.dns.test:7055'; ends`,
		"what an allowed name has": `allowing '*.dns.test:7055'; inside 'reaches db.dns.test 203.0.113.55:7055; not getent hosts absent.dns.test; dial srv _db._tcp.dns.test
			not cat </dev/tcp/db.dns.test/7056'; is ~/out '{db.dns.test. 7055 0 0} [replicas]'; told 'db.dns.test:7056: it is not on the allowlist'`,
		"rebinding": `allowing rebind.dns.test; inside 'not reaches rebind.dns.test'; told '10.9.0.55 is a private address'
			boxenv config add net.allow 10.9.0.55; inside 'reaches rebind.dns.test 10.9.0.55:7055'`,
		"literal addresses and IPv6": `allowing six.test direct.test 203.0.113.56 2001:db8::56
			inside 'reaches six.test [2001:db8::50]:7055; reaches 203.0.113.56 203.0.113.56:7055; reaches 2001:db8::56 [2001:db8::56]:7055; reaches ::ffff:203.0.113.56
				for other in 203.0.113.50 2001:db8::50 198.18.9.9 127.0.0.1 ::1; do not reaches $other; done; not cat </dev/tcp/127.0.0.1/61081
				not dial udp 203.0.113.56:443; not dial udp [2001:db8::56]:443'; told '\[2001:db8::50\]:7055: it is not on the allowlist'`,
		"a denial ends a connection": `allowing direct.test; start 'exec 3</dev/tcp/direct.test/7055; read -ru 3; touch open; cat <&3; not reaches direct.test'
			until test -e open; do kill -0 $box; sleep 0.01; done; boxenv net deny direct.test; ends`,
		"a server of the box's own on the same port": `allowing direct.test
			inside 'listen tcp :7055 /tmp/up & until test -e /tmp/up; do sleep 0.01; done; reaches direct.test 203.0.113.50:7055; dial tcp localhost:7055'`,
		"doctor tries it in a box's own network, also for root": withoutAgents +
			`rules() { /usr/sbin/ip rule; /usr/sbin/ip route show table all; }; export -f rules
			unshare -rn bash -ec 'rules >~/before; boxenv doctor >~/out || true; rules | diff ~/before -'; grep 'ok  *net filter' ~/out
			says 'ok +net filter' boxenv doctor`,
		"a kernel that cannot": withoutAgents +
			`allowing direct.test; says 'ok +net filter' boxenv doctor; boxenv() { without-nftables boxenv "$@"; }
			inside 'not reaches direct.test; not reaches 203.0.113.50; boxenv-tunnel direct.test 7055 </dev/null'; told 'has no DNS here'; is ~/out 203.0.113.50:7055
			says 'has no DNS here' boxenv status; says 'warn +net filter' boxenv doctor`,
	})
}
