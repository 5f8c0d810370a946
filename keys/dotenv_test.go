package keys

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"boxenv/internal/base/keyrule"
)

func TestDotenvValues(t *testing.T) {
	for content, want := range map[string]string{
		"A=1 # c # d":                     "1",
		"A=1#2":                           "1#2",
		"A=1\t# c":                        "1",
		"  export   A  =  a b  \n\n# c\n": "a b",
		"\uFEFFA=1\r\n":                   "1",
		"A=1\r":                           "1",
		"\xff\xfeA\x00=\x001\x00\n\x00":   "1",
		"\xfe\xff\x00A\x00=\x001":         "1",
		"A='pa$SWORD1x \\n \"' # c":       `pa$SWORD1x \n "`,
		`A="a\nb \"c\" \$D \\ e"`:         "a\nb \"c\" $D \\ e",
		"A=\"one\r\ntwo\"\r\n":            "one\ntwo",
		"B=x\nA=$B-${B}":                  "x-x",
		"B=\nA=1":                         "1",
		"A=0\nA=1":                        "1",
		"A=https://u:p@h/?a=b":            "https://u:p@h/?a=b",
		`A=C:\dir`:                        `C:\dir`,
	} {
		if values, _, err := ParseDotenv(strings.NewReader(content)); err != nil || values["A"] != want {
			t.Errorf("%q: got %q, %v; want %q", content, values["A"], err, want)
		}
	}
}

func TestDotenvSkipsEmptyValues(t *testing.T) {
	values, empty, err := ParseDotenv(strings.NewReader("A= # fill me\nB=\"\"\nC=1\nD="))
	if err != nil || !maps.Equal(values, map[string]string{"C": "1"}) || fmt.Sprint(empty) != "[A B D]" {
		t.Errorf("got %q, empty %q, %v", values, empty, err)
	}
}

func TestDotenvRefusals(t *testing.T) {
	bomb := "A=SECRET\n" + strings.Repeat("A=$A$A$A$A\n", 40)
	for content, want := range map[string]string{
		"A=pa$SWORD1xSECRET":         "value of A has a $ that names no earlier key; put the value in single quotes",
		`A="SECRET${B:-c}"`:          "value of A has a $",
		"B=1\nA=SECRET$Bx":           "line 2: the value of A has a $",
		`A="SECRET \"hi\""`:          "value of A can be read in more than one way",
		`A="SECRET\tb"`:              "value of A can be read",
		`A='SECRET'x`:                "value of A can be read",
		`A='SECRET\'`:                "value of A can be read",
		"A=`SECRET`":                 "value of A can be read",
		"A=“SECRET”":                 "value of A can be read",
		"A=#SECRET":                  "value of A can be read",
		"A='SECRET\nB=2":             "value of A has no closing quote",
		"A='1\n2'\nSECRET":           "line 3: it has no =",
		"\nMY SECRET=1":              "line 2: a key's name",
		"1SECRET=1":                  "line 1: a key's name",
		"A: SECRET":                  "line 1: it has no =",
		"PATH=SECRET":                "PATH cannot be a key",
		"B=1\nA=SECRET\xe9":          "line 2 is not UTF-8",
		"A\x00=\x00SECRET":           "line 1 is not UTF-8",
		bomb:                         "larger than the limit",
		strings.Repeat("#\n", 1<<20): "larger than the limit",
	} {
		_, _, err := ParseDotenv(strings.NewReader(content))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%.40q: got %v, want %q", content, err, want)
		}
	}
}

// However a password is quoted, it arrives unchanged or is refused.
func TestDotenvNeverChangesAPassword(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	alphabet := []rune(`abXY019!"#$%&'()*+,-./:;<=>?@[\]^_{|}~é` + "`")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`).Replace
	accepted := 0
	for range 5000 {
		password := "p"
		for range random.IntN(10) {
			password += string(alphabet[random.IntN(len(alphabet))])
		}
		for _, written := range []string{password, `"` + escape(password) + `"`, "'" + password + "'"} {
			if written[0] == '\'' && strings.Contains(password, "'") {
				continue
			}
			values, _, err := ParseDotenv(strings.NewReader("A=" + written + "\nB=2\n"))
			if err == nil {
				accepted++
				if values["A"] != password || values["B"] != "2" {
					t.Fatalf("A=%s gave %q", written, values)
				}
			}
		}
	}
	if accepted < 12000 {
		t.Errorf("only %d were accepted", accepted)
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("\uFEFFexport A=1 # c\r\nB=\"${A} \\\"x\\\"\"\nC='two\nlines'\nD=\n")
	f.Fuzz(func(t *testing.T, file string) {
		const secret = "made-up-secret"
		values, _, err := ParseDotenv(strings.NewReader(file + "\nLAST='" + secret + "'\n"))
		if err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the error holds a value: %v", err)
		}
		for name, value := range values {
			if CheckName(name) != nil || keyrule.CheckValue(name, value) != nil {
				t.Errorf("%q gave %q=%q", file, name, value)
			}
		}
	})
}

func TestReadDotenvSortsLines(t *testing.T) {
	for content, want := range map[string]string{
		"NODE_ENV=development\nTOKEN=a\nB=":            "map[TOKEN:a] [B] [NODE_ENV] 0",
		"HOST=db\nURL=postgres://u:p@${HOST}/x":        "map[URL:postgres://u:p@db/x] [] [HOST] 0",
		"NODE_OPTIONS=--no-warnings\nDIR=${HOME}/data": "map[] [] [DIR NODE_OPTIONS] 0",
		"PASS=old\nPASS=a$b\nKEY=${PASS}\nTOKEN=a":     "map[TOKEN:a] [] [] 2",
		"PASS='open\nKEY='a'\nnote\nTOKEN=b":           "map[KEY:a TOKEN:b] [] [] 2",
		"HTTP_PROXY=http://u:p@proxy\nTOKEN=a":         "map[TOKEN:a] [] [] 1",
	} {
		file, err := ReadDotenv(strings.NewReader(content), false)
		got := fmt.Sprint(file.Values, file.Empty, file.Plain, len(file.Unreadable))
		if err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", content, got, err, want)
		}
	}
}
