package keys

import (
	"strings"
	"testing"
)

func TestRestore(t *testing.T) {
	const garbled = true
	// Each way says what the keyring and its file have of an item.
	ways := map[string]func(item string) (string, *savedSecret){
		"with a password": func(item string) (string, *savedSecret) { return item, nil },
		"after a login": func(item string) (string, *savedSecret) {
			return unescape(item), &savedSecret{item, true}
		},
		"dropped":       func(item string) (string, *savedSecret) { return "", &savedSecret{item, true} },
		"written again": func(item string) (string, *savedSecret) { return item, &savedSecret{item, false} },
		"unescaped and written": func(item string) (string, *savedSecret) {
			line, _, _ := strings.Cut(unescape(item), "\n")
			return unescape(item), &savedSecret{line, false}
		},
	}
	for _, c := range []struct {
		way, value, want string
		garbled          bool
	}{
		{"with a password", "a\n\\n\"\\", "a\n\\n\"\\", false},
		{"after a login", "a\n\\n\"\\", "a\n\\n\"\\", false},
		{"after a login", `C:\new`, `C:\new`, false},
		{"dropped", `a "b" && c`, `a "b" && c`, false},
		{"written again", `a "b" && c`, `a "b" && c`, false},
		{"written again", "a\nb", "a\nb", garbled},
		{"unescaped and written", "a\nb\t\\n", "a\nb\t\\n", false},
		{"unescaped and written", `C:\dir\new "<"`, `C:\dir\new "<"`, false},
		{"unescaped and written", `\u003d`, `\u003d`, false},
		{"unescaped and written", `C:\new`, "C:\new", garbled},
		{"unescaped and written", `C:\dir\bin`, `C:\dir\bin`, garbled},
		{"unescaped and written", `end\`, `end\`, garbled},
	} {
		item, err := encodeAs(valuesVersion, map[string]Key{"A": {Value: c.value}, "B": {Value: "plain"}})
		if err != nil {
			t.Fatal(err)
		}
		restored, err := restore(ways[c.way](string(item)))
		if err != nil {
			t.Fatal(err)
		}
		all, err := decode(restored)
		if err != nil || all["A"].Value != c.want || all["A"].Garbled != c.garbled || all["B"].Garbled {
			t.Errorf("%q %s: got %+v, %v", c.value, c.way, all, err)
		}
	}
}

// FuzzWrap checks any item, also one that cannot be restored and has to be kept as it is.
func FuzzWrap(f *testing.F) {
	f.Add(`{"version":1,"data":{"A":"a\nb"}}`)
	f.Add("{\"version\":1,\"data\":{\"A\":\"cut\nshort")
	f.Fuzz(func(t *testing.T, item string) {
		secret, err := wrap([]byte(item))
		if err != nil || unescape(secret) != secret || strings.ContainsAny(secret, "\\\n") {
			t.Fatalf("%q is not safe: %v", secret, err)
		}
		if secret != item && string(unwrap(secret)) != item {
			t.Errorf("%q came back as %q", item, unwrap(secret))
		}
	})
}

func TestOnlyBoxenvsItemsAreTakenFromAKeyringsFile(t *testing.T) {
	file := "[keyring]\n\n[1]\ndisplay-name=Mail\nsecret=theirs\nmtime=5\n\n[1:attribute0]\n\n" +
		"[12]\ndisplay-name=" + label("p") + "\nsecret=ours\\n\nmtime=5\n\n[12:attribute0]\n"
	if saved := parseSaved(file, "12", 5); saved == nil || *saved != (savedSecret{`ours\n`, true}) {
		t.Errorf("got %v", saved)
	}
	if saved := parseSaved(file, "12", 6); saved == nil || saved.untouched {
		t.Errorf("after a later write, got %v", saved)
	}
	if parseSaved(file, "1", 5) != nil || parseSaved(file, "2", 5) != nil {
		t.Error("another item was taken")
	}
	if parseSaved("GnomeKeyring\n"+file, "12", 5) != nil {
		t.Error("an encrypted file was taken")
	}
}
