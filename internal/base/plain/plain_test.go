package plain

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

const (
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits = "0123456789"
)

var alphabets = map[string]string{
	"lower": lower, "digits": digits, "letters": lower + upper, "hex": digits + "abcdef", "base32": upper + "234567",
	"alnum": lower + upper + digits, "url": lower + upper + digits + "-_", "base64": lower + upper + digits + "+/",
	"symbols": lower + digits + "!@#$%^&*(-_=+)",
}

func draw(random *rand.Rand, kind string, length int) string {
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabets[kind][random.IntN(len(alphabets[kind]))]
	}
	return string(out)
}

func lines(t *testing.T, file string) (all []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		if line[0] != '#' {
			all = append(all, strings.TrimSuffix(line, "\n"))
		}
	}
	return all
}

func TestSettingsPass(t *testing.T) {
	all, passed := lines(t, "settings.txt"), 0
	for _, line := range all {
		line, withheld := strings.CutPrefix(line, "?")
		name, value, _ := strings.Cut(line, "=")
		got := Is(name, value)
		if got == withheld {
			t.Errorf("%s: plain is %v", line, got)
		}
		if got {
			passed++
		}
	}
	t.Logf("%d of %d settings pass", passed, len(all))
	if len(all) < 100 || passed*10 < len(all)*9 {
		t.Error("that is too few")
	}
}

func TestNoSecretPasses(t *testing.T) {
	random, blank := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\{(\w+):(\d+)\}`)
	count, nameTells := 0, false
	for _, line := range lines(t, "secrets.txt") {
		if line == "" {
			nameTells = true
			continue
		}
		count++
		name, form, _ := strings.Cut(strings.ReplaceAll(line, `\n`, "\n"), "=")
		for range 50 {
			value := blank.ReplaceAllStringFunc(form, func(match string) string {
				parts := blank.FindStringSubmatch(match)
				length, _ := strconv.Atoi(parts[2])
				return draw(random, parts[1], length)
			})
			if Is(name, value) || !nameTells && Is("VALUE", value) {
				t.Errorf("%s=%q passes", name, value)
				break
			}
		}
	}
	t.Logf("%d secrets", count)
	if count < 100 {
		t.Error("that is too few")
	}
}

// The docs give these rates.
func TestRandomTextUnderABlandName(t *testing.T) {
	const tries = 4000
	random := rand.New(rand.NewPCG(3, 4))
	for _, kind := range []string{"lower", "letters", "hex", "base32", "alnum", "url", "base64", "symbols"} {
		for length, most := range map[int]int{8: tries / 10, 16: tries / 500, 32: 0} {
			passed := 0
			for range tries {
				if Is("VALUE", draw(random, kind, length)) {
					passed++
				}
			}
			t.Logf("%d characters of %s: %d of %d pass", length, kind, passed, tries)
			if passed > most {
				t.Error("that is too many")
			}
		}
	}
}

func FuzzIs(f *testing.F) {
	f.Add("URL", "postgres://app@localhost/dev?a=b,-p x;/a:/b")
	f.Fuzz(func(t *testing.T, name, value string) {
		for _, secret := range []string{" postgres://app:orange@localhost/dev", ",xK9mQ2vLxK9mQ2vLxK9mQ2vL"} {
			if Is(name, value+secret) {
				t.Errorf("%s=%q passes", name, value+secret)
			}
		}
	})
}

func TestNames(t *testing.T) {
	for name, want := range map[string]bool{
		"PGSSLMODE": true, "AUTH0_CLIENT_ID": true, "spring.datasource.url": true, "apiBaseUrl": true,
		"ConnectionStrings__Default": true,

		"": false, "MY KEY": false, "kQ7vZx2LpWn9": false, "JBSWY3DPEHPK3PXP": false, "ab+cd/ef": false,
	} {
		if IsName(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
