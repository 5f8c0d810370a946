package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/godbus/dbus/v5"
	"github.com/zalando/go-keyring"
)

// desktop has the words for a session with a real gnome-keyring. `login PASSWORD` starts the keyring afresh, and
// unlocks it as PAM would. Without a password nothing is unlocked, as under automatic login. `blank NAME` makes a
// collection with a blank password.
const desktop = `
keyrings() { echo ~/.local/share/keyrings; }
blank() { mkdir -p $(keyrings); printf '[keyring]\ndisplay-name=%s\n' $1 >$(keyrings)/$1.keyring; }
logout() { if [ "${session-}" ]; then kill $session; wait $session || true; session=; fi; }
login() {
	logout; local dir=$(mktemp -d)
	export DBUS_SESSION_BUS_ADDRESS=unix:path=$dir/bus
	printf '` + busConfig + `' $DBUS_SESSION_BUS_ADDRESS >$dir/conf
	dbus-daemon --nofork --config-file=$dir/conf &>$dir/log & session=$!
	until test -S $dir/bus; do sleep 0.01; done
	printf %s "$1" | gnome-keyring-daemon --foreground ${1:+--unlock} --components=secrets &>$dir/log &
	session="$! $session"; secret await
}
`

// secret is another program that uses the keyring, through go-keyring as earlier releases did.
// `secret set SERVICE USER` stores its input, `secret get SERVICE USER` prints that, and `secret await` waits for the
// keyring.
func secret() {
	bus, err := dbus.SessionBus()
	check(err)
	for deadline := time.Now().Add(40 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		_, err := bus.Object(secretsName, secretsPath).GetProperty("org.freedesktop.Secret.Service.Collections")
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			check(err)
		}
	}
	switch os.Args[1] {
	case "set":
		check(keyring.Set(os.Args[2], os.Args[3], string(must(io.ReadAll(os.Stdin)))))
	case "get":
		value, err := keyring.Get(os.Args[2], os.Args[3])
		check(err)
		fmt.Print(value)
	}
}

// keyringWords has `run NAME VALUE`, which checks what a box gets. `other` is a write by another program,
// in a later second than the last, since only that makes the keyring read its file again.
const keyringWords = desktop + `trap logout EXIT
run() { boxenv run --on-dirty read-only -- printenv $1 2>~/said | cmp - <(printf '%s\n' "$2") || fail "$1: $(cat ~/said)"; }
other() { touch -d '1 hour ago' $(keyrings)/*.keyring; printf kept | secret set other $1; }
others_are_kept() { for name; do test "$(secret get other $name)" = kept; done; }
id() { printf %s "$PWD" | sha256sum | cut -c-32; }
`

// randomValue is made of what a key file, JSON or a shell treats specially, among any other characters.
func randomValue(random *rand.Rand) string {
	pieces := []string{
		`\`, `\\`, `\n`, `\s`, `\u003c`, `"`, "'", "\n", "\t", "\b", " ", "=", "#", ";", "<", "&", "[1]", "secret=",
		"\x01", "\x7f", "\u2028", "\uffff", "é", "😀", "plain",
	}
	var value strings.Builder
	for range 1 + random.IntN(12) {
		if random.IntN(4) == 0 {
			value.WriteRune(' ' + random.Int32N(0x2000))
		} else {
			value.WriteString(pieces[random.IntN(len(pieces))])
		}
	}
	return value.String()
}

func TestKeysOfAnyContentSurviveALogin(t *testing.T) {
	once(t)
	for password, start := range map[string]string{"test": "", "": "blank login"} {
		for seed := range ifGiven("seeds", *seeds, 2) {
			t.Run(fmt.Sprintf("password %q seed %d", password, seed), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				var set, check string
				for i := range 6 {
					value := shellescape.Quote(randomValue(random))
					enter := "cd ~/" + []string{"app", "second"}[i%2]
					set += fmt.Sprintf("%s; printf '%%s\\n' %s | boxenv keys set K%d\n", enter, value, i)
					check += fmt.Sprintf("%s; boxenv keys get K%d | cmp - <(printf '%%s\\n' %s)\n", enter, i, value)
				}
				login := "login '" + password + "'\n"
				shell(t, keyringWords+prelude+"(project second)\n"+start+"\n"+login+"other first\n"+set+
					login+check+"other second; other third\n"+login+check+"others_are_kept first second third")
			})
		}
	}
}

// releasedItems has the words for testdata/stored/keyring-items.txt, whose lines are items that the releases' own
// programs have stored. `enrol N` makes a project whose item is to be line N, `plant N` puts that item into a blank
// keyring's file as the keyring does, and `opens N` checks it.
const releasedItems = keyringWords + makeProject + `
item() { sed -n "$1s/^[^ ]* //p" ` + kit + `/testdata/stored/keyring-items.txt | tr -d '\n'; }
enrol() {
	project p$1; mkdir -p ~/.local/share/boxenv/keys
	echo '{"version":1,"data":{"store":"keyring"}}' >~/.local/share/boxenv/keys/$(id).json
}
plant() {
	enrol $1
	printf '%s\n' "[$1]" "display-name=Password for '$(id)' on 'boxenv'" "secret=$(item $1)" mtime=1000 \
		"[$1:attribute0]" name=service value=boxenv "[$1:attribute1]" name=username value=$(id) >>$(keyrings)/login.keyring
	touch -d @1000 $(keyrings)/login.keyring
}
opens() {
	cd ~/p$1
	case $1 in
	1 | 3) run KEY $'two\nlines\t"quoted" <&> C:\\new\\dir é\\' ;;
	2 | 4) test "$(boxenv keys get KEY)" = 'a"b\n<d>efg'; boxenv run -- printenv KEY | grep -q ^boxenv_sealed_ ;;
	5) run KEY 'from a command' ;;
	esac
}
`

func TestKeyringItemsOfEarlierReleases(t *testing.T) {
	once(t)
	const plantAll = `blank login; for n in 1 2 3 4 5; do plant $n; done; login; `
	const survive = `
		other first; other second; login "$password"; for n in 1 2 3 4 5; do opens $n; done; others_are_kept first second`
	for name, script := range map[string]string{
		"with a password": `password=test; login test
			for n in 1 2 3 4 5; do enrol $n; item $n | secret set boxenv $(id); done
			opens 1; secret get boxenv $(cd ~/p5; id) >~/item; grep -q '"version":4' ~/item; not grep '\\' ~/item` + survive,
		"a run with keys rewrites them all":    plantAll + `opens 5` + survive,
		"a run without keys rewrites them all": plantAll + `project none; boxenv run -- true` + survive,
		"a first key rewrites them all":        plantAll + `project none; boxenv keys set A <<<a` + survive,
		"doctor rewrites them all": plantAll + withoutAgents + `cd; boxenv doctor >/dev/null || true` +
			survive,
		"one that is stored after the others were rewritten": `blank login; plant 1; login; opens 1
			logout; plant 3; login; opens 3; other first; other second; login; opens 1; opens 3`,
		"a file that the keyring could not read again is mended": `blank login; plant 1; login; other first
			grep -q '^lines' $(keyrings)/login.keyring
			not boxenv run -- true; boxenv keys get KEY | boxenv keys set KEY; login; opens 1; others_are_kept first`,
		"a value with two readings reaches no box": `blank login; plant 2; login; other first
			not boxenv run -- true 2>~/said; grep -q 'may have changed the backslashes .* in KEY' ~/said
			boxenv keys set KEY <<<'a"b\n<d>efg'; login; opens 2; others_are_kept first`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shell(t, releasedItems+script)
		})
	}
}

func TestKeyringsThatNeedNoPrompt(t *testing.T) {
	once(t)
	const blankDefault = `blank mine; printf mine >$(keyrings)/default; `
	each(t, keyringWords, map[string]string{
		"a blank one after a login": `blank login; login; boxenv keys set A <<<a; grep -q boxenv $(keyrings)/login.keyring
			login; run A a; login; boxenv keys set B <<<b; login; boxenv keys rm A; login; run B b`,
		"a blank default one": blankDefault +
			`login; boxenv keys set A <<<a; grep -q boxenv $(keyrings)/mine.keyring; login; run A a`,
		"a default one beside a locked login": `login test; (project old; boxenv keys set OLD <<<old); logout; ` +
			blankDefault + `
			login; boxenv keys set A <<<a; grep -q boxenv $(keyrings)/mine.keyring; login; run A a
			(cd ~/old; not boxenv run -- true 2>~/said; grep -q 'the keyring is locked' ~/said; not boxenv keys set NEW <<<new)
			login test; boxenv keys set A <<<changed; (cd ~/old; run OLD old)
			login; run A changed; boxenv keys rm A; not grep boxenv $(keyrings)/mine.keyring`,
		"of two items, the one in login counts": blankDefault + `login; boxenv keys set A <<<older
			login test; printf '{"version":1,"data":{"A":"newer"}}' | secret set boxenv $(id); run A newer
			login; not boxenv run -- true; login test; boxenv keys rm A; not grep boxenv $(keyrings)/mine.keyring`,
	})
}
