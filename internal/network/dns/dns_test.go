package dns

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// onlyAllowed is a resolver that may be asked about one name.
type onlyAllowed struct{ t *testing.T }

func (r onlyAllowed) check(name string) {
	if name != "allowed.test" {
		r.t.Errorf("%q was looked up", name)
	}
}

func (r onlyAllowed) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	r.check(name)
	return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
}

func (r onlyAllowed) LookupSRV(_ context.Context, _, _, name string) (string, []*net.SRV, error) {
	r.check(name)
	return "", []*net.SRV{{Target: "a.test."}}, nil
}

func (r onlyAllowed) LookupTXT(_ context.Context, name string) ([]string, error) {
	r.check(name)
	return []string{fmt.Sprintf("%300d", 1)}, nil
}

func (r onlyAllowed) LookupMX(_ context.Context, name string) ([]*net.MX, error) {
	r.check(name)
	return nil, &net.DNSError{IsNotFound: true}
}

func decide(name string, _ bool) Decision {
	return map[string]Decision{"allowed.test": LookUp, "asked.test": Defer}[name]
}

func query(name string, kind dnsmessage.Type) []byte {
	packed, _ := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind,
		Class: dnsmessage.ClassINET}}}).Pack()
	return packed
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		name    string
		kind    dnsmessage.Type
		code    dnsmessage.RCode
		records int
	}{
		{"ALLOWED.test.", dnsmessage.TypeA, 0, 1},
		{"allowed.test.", dnsmessage.TypeAAAA, 0, 0},
		{"allowed.test.", dnsmessage.TypeSRV, 0, 1},
		{"allowed.test.", dnsmessage.TypeTXT, 0, 1},
		{"allowed.test.", dnsmessage.TypeMX, 0, 0},
		{"asked.test.", dnsmessage.TypeA, 0, 1},
		{"asked.test.", dnsmessage.TypeTXT, 0, 0},
		{"other.test.", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
		{"a b.allowed.test.", dnsmessage.TypeA, dnsmessage.RCodeNameError, 0},
	} {
		var got dnsmessage.Message
		if err := got.Unpack(New(onlyAllowed{t}).answer(query(c.name, c.kind), decide)); err != nil ||
			got.RCode != c.code || len(got.Answers) != c.records {
			t.Errorf("%s %v: got %v with %d records, %v", c.name, c.kind, got.RCode, len(got.Answers), err)
		}
	}
}

func TestAnAddressStandsForOneNameOrNone(t *testing.T) {
	var a Addresses
	first := a.addressOf("first.test")
	for i := range span + maxNames {
		name := fmt.Sprint(i, ".test")
		if addr := a.addressOf(name); a.NameAt(addr) != name || a.addressOf(name) != addr ||
			!netip.MustParsePrefix("198.18.0.0/15").Contains(addr) {
			t.Fatalf("%s has %v", name, addr)
		}
		want := ""
		if i < maxNames-1 {
			want = "first.test"
		}
		if i < span-3 && a.NameAt(first) != want {
			t.Fatalf("after %d more, the first address is %q", i, a.NameAt(first))
		}
	}
	if len(a.names) != maxNames || len(a.byName) != maxNames {
		t.Errorf("it holds %d and %d names", len(a.names), len(a.byName))
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(query("allowed.test.", dnsmessage.TypeTXT))
	f.Add(query("secret.allowed.test.", dnsmessage.TypeA))
	f.Fuzz(func(t *testing.T, query []byte) {
		if answer := New(onlyAllowed{t}).answer(query, decide); answer != nil &&
			(len(answer) > maxAnswer || new(dnsmessage.Message).Unpack(answer) != nil) {
			t.Errorf("the answer is %q", answer)
		}
	})
}
