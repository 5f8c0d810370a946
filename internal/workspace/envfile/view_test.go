package envfile

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"boxenv/envrc"
	"boxenv/internal/base/hostfs"
)

func view(content string, isScript bool) View {
	return Read(hostfs.Tree{FS: fstest.MapFS{"f": {Data: []byte(content)}}}, "/f", isScript, []string{"STORED"})
}

// In these tables, "orange" and "Zq9" are parts of secrets.
type viewCase struct{ content, shown, withheld string }

func check(t *testing.T, isScript bool, cases []viewCase) {
	t.Helper()
	for _, c := range cases {
		v := view(c.content, isScript)
		withheld := strings.TrimSpace(strings.Join(v.Withheld, " ") + " " + strings.Trim(fmt.Sprint(v.Nameless), "[]"))
		hasSecret := strings.Contains(c.content, "orange") || strings.Contains(c.content, "Zq9")
		if string(v.Data) != c.shown || withheld != c.withheld || v.Secret != hasSecret {
			t.Errorf("%q: shows %q, withholds %q, secret is %v", c.content, v.Data, withheld, v.Secret)
		}
	}
}

func TestDotenvViews(t *testing.T) {
	check(t, false, []viewCase{
		{"DATABASE_URL=postgres://localhost/dev\nTOKEN=orange\n", "DATABASE_URL=postgres://localhost/dev\n", "TOKEN"},
		{"\uFEFF export A = 'a b' # note\r\n\r\nB=\"2\"\rC=", "export A='a b'\nB=\"2\"\nC=\n", ""},
		{"\xff\xfeA\x00=\x001\x00", "A=1\n", ""},
		{"app.port=80\nPATH=$HOME/bin:$PATH\n", "app.port=80\nPATH=$HOME/bin:$PATH\n", ""},
		{"# Don't commit this (see https://example.com/docs).\nA=1", "A=1\n", ""},
		{"# TOKEN=orange\nA=1", "A=1\n", ""},
		{"A=1 # was Zq9xK2mP7vL4nB8w", "A=1\n", ""},
		{"A=Cafe\u0301\u00a0Noir", "A=Cafe\u0301\u00a0Noir\n", ""},
		{"STORED=orange\n", "", "STORED"},
		{"HOST=db\nURL=http://${HOST}:${PORT:-80}/a", "HOST=db\nURL=http://${HOST}:${PORT:-80}/a\n", ""},
		{"PASS=orange\nCOPY=${PASS}\nURL=http://db/$COPY", "", "PASS COPY URL"},
		{"A=1\nB=${A:-Zq9xK2mP7vL4}\nPASS=${A:-orange}\nC=pa$Zq9", "A=1\n", "B PASS C"},
		{"URL=postgres://localhost/dev\nURL=postgres://a:orange@db/dev", "", "URL URL"},
		{"K=\"one\nPORT=1\norange\"\nA=1", "A=1\n", "K"},
		{"K=`one\nUSER=orange\n`\nA=1", "A=1\n", "K"},
		{"K=one\\\nUSER=orange\nA=1", "A=1\n", "K"},
		{"K='orange\nA=1\nB='2'", "A=1\nB='2'\n", "K"},
		{"K=-----BEGIN KEY----- Zq9+x\nZq9xK2mP7vL4nB8w\nZq9xK2mP7vL=\nab==\nA=1", "A=1\n", "K 2 3 4"},
		{"TOKEN: orange\nA=1", "A=1\n", "1"},
	})
}

func TestScriptViews(t *testing.T) {
	block, _ := envrc.Add("")
	check(t, true, []viewCase{
		{block, "", ""},
		{"export A=dev PORT=3001 # note\nlayout python3\n" + block, "export A=dev PORT=3001\nlayout python3\n", ""},
		{
			"export URL=\"http://localhost:$PORT\" DIR=$PWD/data",
			"export URL=\"http://localhost:$PORT\" DIR=$PWD/data\n", "",
		},
		{"export A=1 TOKEN=orange; dotenv", "dotenv\n", "TOKEN"},
		{"if true; then\n export PASS=${PASS:-orange}\nfi\nA=1", "A=1\n", "PASS PASS"},
		{"export PASS=$(echo orange)\nKEYS=(orange)\nSTORED=orange", "", "PASS KEYS STORED"},
		{"cat >f <<END\nA=1\norange\nEND\nB=2", "B=2\n", ""},
		{"login --password orange\nexport 'TOKEN=orange'\ncurl -u me:orange", "", ""},
		{"A=1\n#export TOKEN=orange", "A=1\n", ""},
	})
}

func TestWhatCannotBeReadShowsNothing(t *testing.T) {
	tree := hostfs.Tree{FS: fstest.MapFS{"pipe": {Mode: fs.ModeNamedPipe}}}
	for want, v := range map[string]View{
		"not UTF-8": view("A=1\nB=orange\xe9", false), "larger than": view(strings.Repeat("A=1\n", 1<<19), false),
		"bash script": view("A=1\nif 'orange", true), "not a regular file": Read(tree, "/pipe", false, nil),
	} {
		if len(v.Data) > 0 || !v.Secret || !strings.Contains(v.Problem, want) || strings.Contains(v.Problem, "orange") {
			t.Errorf("%s: got %+v", want, v)
		}
	}
}

func TestNames(t *testing.T) {
	for names, want := range map[string]bool{
		".env a/.env.local .env.production.local .env~ .envrc a/b/.envrc.local":      true,
		".env.example .env.local.sample .envrc.template .envs .environment prod.env": false,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsNamed(name) != want {
				t.Errorf("%s: want %v", name, want)
			}
		}
	}
}

func FuzzView(f *testing.F) {
	f.Add("export A=\"${B:-1}\" # c\nK=`a\nb`\n", true)
	f.Fuzz(func(t *testing.T, start string, isScript bool) {
		const secret = "Zq9xK2mP7vL4nB8w"
		v := view(start+"\nTOKEN="+secret+"\n", isScript)
		if strings.Contains(fmt.Sprintf("%s %v", v.Data, v), secret) {
			t.Errorf("it shows %q and names %q", v.Data, v.Withheld)
		}
	})
}
