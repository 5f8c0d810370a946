package netrule

import (
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
)

func rules(t testing.TB, texts string) []Rule {
	t.Helper()
	var all []Rule
	for text := range strings.FieldsSeq(texts) {
		rule, err := Parse(text, "a test")
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, rule)
	}
	return all
}

func TestAddresses(t *testing.T) {
	own := []netip.Prefix{netip.MustParsePrefix("198.51.100.7/24"), netip.MustParsePrefix("2001:db8:1::5/64")}
	for _, c := range []struct {
		allow, deny, addresses string
		want                   bool
	}{
		{"", "", "203.0.113.1 100.128.0.1 172.32.0.1 2001:db8:2::1 ::ffff:203.0.113.1 64:ff9b::cb00:7101", true},
		{"", "", "127.0.0.1 127.255.0.1 0.0.0.0 10.0.0.1 172.31.0.1 192.168.1.1", false},
		{"", "", "169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 255.255.255.255", false},
		{"", "", ":: ::1 fd00:ec2::254 fe80::1%eth0 ff02::1 fec0::1", false},
		{"", "", "::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::10.0.0.1", false},
		{"", "", "64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1", false},
		{"", "", "198.51.100.7 198.51.100.1 2001:db8:1::1", false},
		{"0.0.0.0/0 ::/0 8.0.0.0/5 64:ff9b::/96", "",
			"10.0.0.1 127.0.0.1 169.254.169.254 ::1 198.51.100.7 64:ff9b::a00:1", false},
		{"10.0.0.0/8 127.0.0.1:443 [fd00::1] 198.51.100.7", "",
			"10.0.0.1 ::ffff:10.0.0.1 127.0.0.1 fd00::1 198.51.100.7", true},
		{"127.0.0.1:80", "", "127.0.0.1", false},
		{"10.0.0.0/8", "10.1.0.0/16 203.0.113.1", "10.1.0.1 203.0.113.1 ::ffff:203.0.113.1 64:ff9b::cb00:7101", false},
	} {
		for address := range strings.FieldsSeq(c.addresses) {
			r := Rules{Public, rules(t, c.allow), rules(t, c.deny)}
			if v := r.JudgeAddress(netip.AddrPortFrom(netip.MustParseAddr(address), 443), own); v.Allowed != c.want {
				t.Errorf("%s, allowing %q and denying %q: %+v", address, c.allow, c.deny, v)
			}
		}
	}
}

func TestMalformedHosts(t *testing.T) {
	for _, host := range []string{"", ".", "a..b", "a.b..", "1", "1.2.3", "0x7f.1", "010.0.0.1", "a b", "a\x00.b",
		"-a.b", "é.com", "\u212a.com", "a/b", "[fe80::1%lo]", "*"} {
		if target, err := ParseTarget(host + ":443"); err == nil {
			t.Errorf("%q was taken for %v", host, target)
		}
		if rule, err := Parse(host, ""); err == nil {
			t.Errorf("%q was taken for the rule %v", host, rule)
		}
	}
}

func TestMatcherProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		labels := make([]string, 1+random.IntN(3))
		for i := range labels {
			labels[i] = []string{"a", "b", "ab", "a-b", "ba"}[random.IntN(5)]
		}
		return strings.Join(labels, ".")
	}
	judge := func(mode Mode, allow, deny, host string) bool {
		target, err := ParseTarget(host + ":443")
		return err == nil && Rules{mode, rules(t, allow), rules(t, deny)}.Judge(target).Allowed
	}
	for range 5000 {
		host, other := name(), name()
		spelled := strings.ToUpper(host) + []string{"", "."}[random.IntN(2)]
		hostLabels, otherLabels := strings.Split(host, "."), strings.Split(other, ".")
		extra := len(hostLabels) - len(otherLabels)
		for property, isTrue := range map[string]bool{
			"a name allows only itself": judge(Allowlist, other, "", spelled) == (host == other),
			"a wildcard goes by whole labels": judge(Allowlist, "*."+other, "", spelled) == (extra > 0 &&
				strings.Join(hostLabels[extra:], ".") == other),
			"a denial wins, in every spelling": !judge(Public, host, host, spelled) &&
				!judge(Allowlist, host, spelled, host),
			"a denial never allows": judge(Allowlist, other, "", host) ||
				!judge(Allowlist, other, name(), host),
			"a port is kept": !judge(Allowlist, host+":444", "", host) &&
				judge(Allowlist, host+":443", "", host),
			"the zero value allows nothing": !judge("", host, "", host) && !judge(None, host, "", host),
		} {
			if !isTrue {
				t.Fatalf("not so for %s and %s: %s", spelled, other, property)
			}
		}
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"Example.COM.:443", "[::ffff:1.2.3.4]:1", "0x7f.1:80", "[a]:80"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err != nil {
			return
		}
		if again, err := ParseTarget(target.String()); err != nil || again != target ||
			!rules(t, target.String())[0].Matches(target) {
			t.Errorf("%q is %v, which reads back as %v: %v", text, target, again, err)
		}
	})
}

func FuzzRule(f *testing.F) {
	for _, seed := range []string{"*.Example.com:8443", "10.1.2.3/8", "[fd00::/8]:22", "::ffff:10.0.0.0/104"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := Parse(text, "a test"); err == nil && rules(t, rule.String())[0] != rule {
			t.Errorf("%q is %v, which reads back as another rule", text, rule)
		}
	})
}
