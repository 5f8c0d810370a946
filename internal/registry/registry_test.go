package registry_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/policy"
	"boxenv/internal/registry"
)

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func tools(t testing.TB) map[string]registry.Tool {
	t.Helper()
	p := policy.Default()
	return p.Profiles.Registries
}

// box has the key NPM_TOKEN. If sealed is set, it has all others too, with the placeholder SEALED.
func box(sealed bool) registry.Box {
	placeholder := ""
	if sealed {
		placeholder = "SEALED"
	}

	return registry.Box{
		Env: map[string]string{
			"CORP_TOKEN": "canary-from-env", "WORD_SECRET": "canary",
			"CORP": "npm.corp.test", "NPM_TOKEN": "canary-npm",
		},
		Keys:        []string{"NPM_TOKEN"},
		Authority:   func(_, path string) string { return "/box" + path },
		Placeholder: func(string, string) string { return placeholder },
	}
}

// sources reads pairs of "TOOL FORMAT" or "TOOL $VARIABLE", and a content.
func sources(pairs ...string) (all []registry.Source) {
	for pair := range slices.Chunk(pairs, 2) {
		tool, format, _ := strings.Cut(pair[0], " ")
		source := registry.Source{Tool: tool, Name: format, Format: format, Content: pair[1]}
		if format[0] == '$' {
			source.Format = ""
		}
		all = append(all, source)
	}
	return all
}

// bringCase is one run of Bring.
type bringCase struct {
	sources []registry.Source
	// missing and sealed are the last source's copy, for a box without the sealed keys and with them.
	// After a ~ comes only a part of the copy.
	missing, sealed string
	// tokens lists the tokens that are found, each as place=value.
	tokens     string
	registries string
	// withheld lists the names that are withheld from the last source.
	withheld string
}

var bringCases = map[string]bringCase{
	"npm's token": {
		sources: sources(
			"npm npmrc",
			"registry = https://npm.corp.test/ ; ours\n"+
				"# //old/:_authToken=canary-old\n"+
				"//npm.corp.test/:_authToken=\"canary#token\"\n"+
				"cache=/big\n",
		),
		missing:    "registry=https://npm.corp.test/\n",
		sealed:     "registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=SEALED\n",
		tokens:     "npm.corp.test=canary#token",
		registries: "https://npm.corp.test/",
	},
	"npm's Basic logins": {
		sources: sources(
			"npm npmrc",
			"//a.test:8443/x/:_auth="+b64("me:canary-one")+"\n"+
				"//b.test/:username=me\n"+
				"//b.test/:_password="+b64("canary-two"),
		),
		missing: "//b.test/:username=me\n",
		sealed: "//a.test:8443/x/:_auth=" + b64("me:SEALED") + "\n" +
			"//b.test/:username=me\n" +
			"//b.test/:_password=" + b64("SEALED") + "\n",
		tokens: "a.test:8443=canary-one b.test=canary-two",
	},
	"a token without an address is the main registry's": {
		sources: sources(
			"npm $npm_config_registry", "https://npm.corp.test/",
			"npm npmrc", "_authToken=canary-token",
		),
		sealed:     "_authToken=SEALED\n",
		tokens:     "npm.corp.test=canary-token",
		registries: "https://npm.corp.test/",
	},
	"variables in a file": {
		sources: sources(
			"npm npmrc",
			"@a:registry=https://${CORP}/\n"+
				"//a.test/:_authToken=${CORP_TOKEN}\n"+
				"//b.test/:_authToken=${NPM_TOKEN}\n"+
				"//c.test/:_authToken=${UNSET}\n"+
				"message=${WORD_SECRET}\n"+
				"@b:registry=https://b.test/${WORD_SECRET}/",
		),
		missing: "@a:registry=https://npm.corp.test/\n" +
			"//b.test/:_authToken=${NPM_TOKEN}\n" +
			"//c.test/:_authToken=${UNSET}\n" +
			"@b:registry=" + registry.Nowhere + "\n",
		sealed: "~//a.test/:_authToken=SEALED\n" +
			"//b.test/:_authToken=${NPM_TOKEN}\n" +
			"//c.test/:_authToken=SEALED\n",
		tokens:     "a.test=canary-from-env b.test= c.test=",
		registries: "https://npm.corp.test/",
		withheld:   "message @b:registry",
	},
	"what is unknown has to be plain": {
		sources: sources(
			"npm npmrc",
			"save-exact=true\n"+
				"fontawesome-key=canary\n"+
				"canary0ab12cd34ef56=x\n"+
				"canaryQw=\n"+
				"canary\n"+
				"proxy=http://me:canary@proxy.test\n"+
				"//me:canary@a.test/:always-auth=true\n"+
				"cafile=/ca.pem",
		),
		missing:  "save-exact=true\ncafile=/box/ca.pem\n",
		sealed:   "~",
		withheld: "fontawesome-key a line that is no setting proxy",
	},
	"a token in the path never turns into the public registry": {
		sources:  sources("npm npmrc", "registry=https://npm.fury.test/canary1Ab2Cd3Ef4Gh5/me/"),
		missing:  "registry=" + registry.Nowhere + "\n",
		sealed:   "~",
		withheld: "registry",
	},
	"pnpm's logins": {
		sources: sources(
			"pnpm yaml",
			"_auth:\n"+
				"  https://npm.corp.test:\n"+
				"    '@acme': {authToken: canary-token}\n"+
				"minimumReleaseAge: 1440",
		),
		missing: "minimumReleaseAge: 1440\n",
		sealed:  "~authToken: SEALED",
		tokens:  "npm.corp.test=canary-token",
	},
	"Yarn 1": {
		sources: sources(
			"yarn yarnrc",
			"# canary\n"+
				"\"@a:registry\" \"https://me:canary-word@a.test/\"\n"+
				"lastUpdateCheck 1700000000000\n"+
				"strict-ssl true",
		),
		missing:    "\"@a:registry\" \"https://a.test/\"\n\"strict-ssl\" true\n",
		sealed:     "~https://me:SEALED@a.test/",
		tokens:     "a.test=canary-word",
		registries: "https://a.test/",
	},
	"Yarn 4": {
		sources: sources(
			"yarn yaml",
			"npmAuthToken: ${UNSET:-canary-default}\n"+
				"npmScopes:\n"+
				"  acme:\n"+
				"    npmAuthIdent: me:canary-word\n"+
				"    npmRegistryServer: https://a.test\n",
		),
		missing:    "npmScopes:\n    acme:\n        npmRegistryServer: https://a.test\n",
		sealed:     "~npmAuthIdent: me:SEALED",
		tokens:     "registry.yarnpkg.com=canary-default a.test=canary-word",
		registries: "https://a.test",
	},
	"pip": {
		sources: sources(
			"pip ini",
			"[global]\n"+
				"  timeout: 60\n"+
				"  extra-index-url =\n"+
				"    https://__token__:canary%2Fword@a.test/simple\n"+
				"\n"+
				"    https://canary-alone@b.test/\n"+
				"[install]\n"+
				"no-compile = yes",
		),
		missing: "[global]\n" +
			"timeout = 60\n" +
			"extra-index-url = https://a.test/simple https://b.test/\n" +
			"[install]\n" +
			"no-compile = yes\n",
		sealed:     "~https://__token__:SEALED@a.test/simple https://SEALED:@b.test/",
		tokens:     "a.test=canary/word b.test=canary-alone",
		registries: "https://a.test/simple https://b.test/",
	},
	"a token in the user's place": {
		sources:    sources("pip $PIP_INDEX_URL", "https://canary0a1b2c3d4e5f:x-oauth-basic@a.test/"),
		missing:    "https://a.test/",
		sealed:     "https://SEALED:SEALED@a.test/",
		tokens:     "a.test=x-oauth-basic a.test=canary0a1b2c3d4e5f",
		registries: "https://a.test/",
	},
	"a password that breaks its URL": {
		sources: sources(
			"pip $PIP_INDEX_URL", "https://me:123/canary@a.test/",
			"go $GOPROXY", "https://me:canary,word@a.test",
		),
		missing:  registry.Nowhere,
		sealed:   "~",
		withheld: "GOPROXY",
	},
	"uv's variables": {
		sources: sources(
			"uv $UV_INDEX", "my-corp=https://a.test/simple",
			"uv $UV_INDEX_MY_CORP_PASSWORD", "canary-word",
		),
		sealed:     "SEALED",
		tokens:     "a.test=canary-word",
		registries: "https://a.test/simple",
	},
	"uv's logins": {
		sources: sources(
			"uv toml",
			"[[credential]]\n"+
				"service = 'https://a.test/'\n"+
				"username = 'me'\n"+
				"scheme = 'basic'\n"+
				"password = 'canary-word'",
		),
		missing: "~username = 'me'",
		sealed:  "~password = 'SEALED'",
		tokens:  "a.test=canary-word",
	},
	"Go's variable outranks its file": {
		sources: sources(
			"go goenv", "GOPROXY=direct",
			"go $GOPROXY", "https://me:canary-word@a.test|https://b.test,direct",
		),
		missing:    "https://a.test|https://b.test,direct",
		sealed:     "https://me:SEALED@a.test|https://b.test,direct",
		tokens:     "a.test=canary-word",
		registries: "https://a.test https://b.test",
	},
	"Fedora's Go": {
		sources:    sources("go goenv", "GOPROXY=direct\nGOSUMDB=off\nGO111MODULE=on\nGOMODCACHE=/big"),
		missing:    "GOPROXY=direct\nGOSUMDB=off\nGO111MODULE=on\n",
		sealed:     "~",
		registries: "direct",
	},
	"netrc": {
		sources: sources(
			"go $GOPROXY", "https://a.test:8443",
			"netrc netrc",
			"macdef init\n"+
				"canary\n"+
				"\n"+
				"machine a.test\n"+
				" login me # canary\n"+
				" password \"canary-word\"\n"+
				"default login me password canary",
		),
		sealed:     "machine a.test login me password SEALED\n",
		tokens:     "a.test:8443=canary-word",
		registries: "https://a.test:8443",
	},
	"cargo": {
		sources: sources(
			"cargo $CARGO_REGISTRIES_MY_CORP_INDEX", "sparse+https://a.test/",
			"cargo toml",
			"registry.token = 'canary-io'\n"+
				"registries.my-corp.token = 'Basic "+b64("me:canary-word")+"'\n"+
				"registries.other.token = 'canary-other'",
		),
		sealed:     "~token = 'Basic " + b64("me:SEALED") + "'",
		tokens:     "a.test=canary-word other=canary-other",
		registries: "sparse+https://a.test/",
	},
	"Maven": {
		sources: sources(
			"maven xml",
			`<?xml version="1.0" encoding="ISO-8859-1"?><settings><!-- canary -->
				<servers><server><id>lab</id><configuration><httpHeaders>
				<property><name>Private-Token</name><value>${env.CORP_TOKEN}</value></property>
				</httpHeaders></configuration></server>
				<server><id>gpg</id><passphrase>canary</passphrase></server>
				<server><id>old</id><password>{canary/encrypted=}</password></server></servers>
				<profiles><profile><id>p</id><properties><vault.secret.id>canary</vault.secret.id></properties>
				<repositories><repository><id>lab</id>
				<url>https://a.test/api/v4/projects/4711/packages/maven</url>
				</repository></repositories></profile></profiles></settings>`,
		),
		missing:    "~<name>Private-Token</name>",
		sealed:     "~<value>SEALED</value>",
		tokens:     "a.test=canary-from-env old=",
		registries: "https://a.test/api/v4/projects/4711/packages/maven",
		withheld:   "server/gpg/passphrase profile/p/properties/vault.secret.id",
	},
	"mise": {
		sources: sources(
			"mise toml",
			"[tools]\n1password-cli = '2.30'\n[env]\nMODE = 'dev'\nAPI_KEY = 'canary'",
		),
		missing:  "[env]\nMODE = 'dev'\n\n[tools]\n1password-cli = '2.30'\n",
		sealed:   "~",
		withheld: "env.API_KEY",
	},
}

func TestBring(t *testing.T) {
	all := tools(t)

	for name, test := range bringCases {
		t.Run(name, func(t *testing.T) {
			test.check(t, registry.Bring(all, test.sources, box(false)), test.missing)
			test.check(t, registry.Bring(all, test.sources, box(true)), test.sealed)
		})
	}
}

func (c bringCase) check(t *testing.T, setup registry.Setup, wantCopy string) {
	t.Helper()

	last := setup.Copies[len(setup.Copies)-1]
	asWanted := last.Content == wantCopy
	if part, isPart := strings.CutPrefix(wantCopy, "~"); isPart {
		asWanted = strings.Contains(last.Content, part)
	}
	if last.Err != nil || !asWanted {
		t.Errorf("the copy is\n%s\nwant\n%s\n(%v)", last.Content, wantCopy, last.Err)
	}

	var tokens, registries []string
	for _, token := range setup.Tokens {
		tokens = append(tokens, token.Place()+"="+token.Value)
	}
	for _, found := range setup.Registries {
		registries = append(registries, found.URL)
	}

	got := fmt.Sprint(tokens, registries, last.Withheld)
	want := fmt.Sprintf("[%s] [%s] [%s]", c.tokens, c.registries, c.withheld)
	if got != want {
		t.Errorf("found %s, want %s", got, want)
	}

	// A token's value is the only place for a secret.
	for i := range setup.Tokens {
		setup.Tokens[i].Value = ""
	}
	if said := fmt.Sprint(setup); strings.Contains(said, "canary") {
		t.Errorf("a secret is in %s", said)
	}
}

func TestAddresses(t *testing.T) {
	all := tools(t)
	for address, passes := range map[string]bool{
		"https://acme-123456789012.d.codeartifact.us-east-1.amazonaws.com/npm/acme-npm/":     true,
		"https://pkgs.dev.azure.com/Xyzzq/MyProject/_packaging/feed@Local/npm/registry/":     true,
		"https://xkcdq.jfrog.io/artifactory/api/npm/npm-virtual/":                            true,
		"https://europe-west1-npm.pkg.dev/proj-411502/js/":                                   true,
		"https://gitlab.corp.test/api/v4/groups/4711/-/packages/npm/":                        true,
		"https://pypi.tuna.tsinghua.edu.cn/simple":                                           true,
		"https://download.pytorch.org/whl/cu121":                                             true,
		"http://10.1.2.3:8081/repository/k8s-proxy/":                                         true,
		"https://npm.pkg.github.com/@acme":                                                   true,
		"https://dl.cloudsmith.test/aB3dE6gH9jK2mN5p/acme/repo/":                             false,
		"https://www.myget.test/F/acme/auth/0f8fad5b-d9cb-469f-a165-70867728950e/npm/":       false,
		"https://packagecloud.test/priv/0123456789abcdef0123456789abcdef01234567/acme/repo/": false,
		"https://a.test/simple?token=word":                                                   false,
		"https://me:pass#word@a.test/":                                                       true, // without its login
		"https://me:pass/word@a.test/":                                                       false,
	} {
		got := registry.Bring(all, sources("pip $PIP_INDEX_URL", address), box(false)).Copies[0]
		staysAsItIs := passes && !strings.Contains(address, "me:")
		if got.Lost == passes || strings.Contains(got.Content, "word") || staysAsItIs && got.Content != address {
			t.Errorf("%s becomes %s", address, got.Content)
		}
	}
}

func TestWhatCannotBeSealed(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:long-enough@a.test/":   "",
		"http://me:long-enough@a.test/":    "HTTPS",
		"https://me:long-enough@nexus/":    "full name",
		"https://me:long-enough@10.1.2.3/": "full name",
		"https://me:short@a.test/":         "8 or more",
	} {
		token := registry.Bring(tools(t), sources("pip $PIP_INDEX_URL", address), box(false)).Tokens[0]
		if !strings.Contains(token.Problem, want) || want == "" && token.Problem != "" {
			t.Errorf("%s: %q", address, token.Problem)
		}
	}
}

func TestEachTokenHasItsOwnKey(t *testing.T) {
	const npmrc = "//a.b.test/x/:_authToken=token-one\n//a.b.test/y/:_authToken=token-two\n" +
		"//a.b.test/z/:_authToken=token-one\n//a-b.test/:_authToken=token-one"

	var names []string
	for _, token := range registry.Bring(tools(t), sources("npm npmrc", npmrc), box(false)).Tokens {
		names = append(names, token.Key)
	}

	got := strings.Join(names, " ")
	if got != "REGISTRY_NPM_A_B_TEST REGISTRY_NPM_A_B_TEST_2 REGISTRY_NPM_A_B_TEST_3" {
		t.Error(got)
	}
}

// FuzzBring checks that no file crashes a launch, and that an error quotes nothing.
func FuzzBring(f *testing.F) {
	all := tools(f)
	for _, seed := range []string{
		"canary = [", "<a><canary></a>", "machine canary login", "a: [canary",
		"//:_auth=:\nregistry=://@", "registry \"\"\n[]\n =${}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for name, tool := range all {
			for _, file := range tool.Files {
				err := registry.Bring(all, sources(name+" "+file.Format, content), box(true)).Copies[0].Err
				if err != nil && strings.Contains(err.Error(), "canary") {
					t.Errorf("%s: %v", file.Format, err)
				}
			}
		}
	})
}
