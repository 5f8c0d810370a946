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
	return registry.Box{
		Env:  map[string]string{"CORP_TOKEN": "canary-from-env", "WORD_SECRET": "canary", "CORP": "npm.corp.test", "NPM_TOKEN": "canary-npm"},
		Keys: []string{"NPM_TOKEN"}, Authority: func(_, path string) string { return "/box" + path },
		Placeholder: func(string, string) string { return map[bool]string{true: "SEALED"}[sealed] },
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

func TestBring(t *testing.T) {
	all := tools(t)
	for name, test := range map[string]struct {
		sources         []registry.Source
		missing, sealed string // the last copy, or part of it after a ~
		tokens          string // place=value
		registries      string
		withheld        string
	}{
		"npm's token": {
			sources("npm npmrc", "registry = https://npm.corp.test/ ; ours\n# //old/:_authToken=canary-old\n//npm.corp.test/:_authToken=\"canary#token\"\ncache=/big\n"),
			"registry=https://npm.corp.test/\n", "registry=https://npm.corp.test/\n//npm.corp.test/:_authToken=SEALED\n",
			"npm.corp.test=canary#token", "https://npm.corp.test/", "",
		},
		"npm's Basic logins": {
			sources("npm npmrc", "//a.test:8443/x/:_auth="+b64("me:canary-one")+"\n//b.test/:username=me\n//b.test/:_password="+b64("canary-two")),
			"//b.test/:username=me\n", "//a.test:8443/x/:_auth=" + b64("me:SEALED") + "\n//b.test/:username=me\n//b.test/:_password=" + b64("SEALED") + "\n",
			"a.test:8443=canary-one b.test=canary-two", "", "",
		},
		"a token without an address is the main registry's": {
			sources("npm $npm_config_registry", "https://npm.corp.test/", "npm npmrc", "_authToken=canary-token"),
			"", "_authToken=SEALED\n", "npm.corp.test=canary-token", "https://npm.corp.test/", "",
		},
		"variables in a file": {
			sources("npm npmrc", "@a:registry=https://${CORP}/\n//a.test/:_authToken=${CORP_TOKEN}\n//b.test/:_authToken=${NPM_TOKEN}\n"+
				"//c.test/:_authToken=${UNSET}\nmessage=${WORD_SECRET}\n@b:registry=https://b.test/${WORD_SECRET}/"),
			"@a:registry=https://npm.corp.test/\n//b.test/:_authToken=${NPM_TOKEN}\n//c.test/:_authToken=${UNSET}\n@b:registry=" + registry.Nowhere + "\n",
			"~//a.test/:_authToken=SEALED\n//b.test/:_authToken=${NPM_TOKEN}\n//c.test/:_authToken=SEALED\n",
			"a.test=canary-from-env b.test= c.test=", "https://npm.corp.test/", "message @b:registry",
		},
		"what is unknown has to be plain": {
			sources("npm npmrc", "save-exact=true\nfontawesome-key=canary\ncanary0ab12cd34ef56=x\ncanaryQw=\ncanary\nproxy=http://me:canary@proxy.test\n//me:canary@a.test/:always-auth=true\ncafile=/ca.pem"),
			"save-exact=true\ncafile=/box/ca.pem\n", "~", "", "", "fontawesome-key a line that is no setting proxy",
		},
		"a token in the path never turns into the public registry": {
			sources("npm npmrc", "registry=https://npm.fury.test/canary1Ab2Cd3Ef4Gh5/me/"), "registry=" + registry.Nowhere + "\n", "~", "", "", "registry",
		},
		"pnpm's logins": {
			sources("pnpm yaml", "_auth:\n  https://npm.corp.test:\n    '@acme': {authToken: canary-token}\nminimumReleaseAge: 1440"),
			"minimumReleaseAge: 1440\n", "~authToken: SEALED", "npm.corp.test=canary-token", "", "",
		},
		"Yarn 1": {
			sources("yarn yarnrc", "# canary\n\"@a:registry\" \"https://me:canary-word@a.test/\"\nlastUpdateCheck 1700000000000\nstrict-ssl true"),
			"\"@a:registry\" \"https://a.test/\"\n\"strict-ssl\" true\n", "~https://me:SEALED@a.test/", "a.test=canary-word", "https://a.test/", "",
		},
		"Yarn 4": {
			sources("yarn yaml", "npmAuthToken: ${UNSET:-canary-default}\nnpmScopes:\n  acme:\n    npmAuthIdent: me:canary-word\n    npmRegistryServer: https://a.test\n"),
			"npmScopes:\n    acme:\n        npmRegistryServer: https://a.test\n", "~npmAuthIdent: me:SEALED",
			"registry.yarnpkg.com=canary-default a.test=canary-word", "https://a.test", "",
		},
		"pip": {
			sources("pip ini", "[global]\n  timeout: 60\n  extra-index-url =\n    https://__token__:canary%2Fword@a.test/simple\n\n    https://canary-alone@b.test/\n[install]\nno-compile = yes"),
			"[global]\ntimeout = 60\nextra-index-url = https://a.test/simple https://b.test/\n[install]\nno-compile = yes\n",
			"~https://__token__:SEALED@a.test/simple https://SEALED:@b.test/", "a.test=canary/word b.test=canary-alone", "https://a.test/simple https://b.test/", "",
		},
		"a token in the user's place": {
			sources("pip $PIP_INDEX_URL", "https://canary0a1b2c3d4e5f:x-oauth-basic@a.test/"), "https://a.test/", "https://SEALED:SEALED@a.test/",
			"a.test=x-oauth-basic a.test=canary0a1b2c3d4e5f", "https://a.test/", "",
		},
		"a password that breaks its URL": {
			sources("pip $PIP_INDEX_URL", "https://me:123/canary@a.test/", "go $GOPROXY", "https://me:canary,word@a.test"), registry.Nowhere, "~", "", "", "GOPROXY",
		},
		"uv's variables": {
			sources("uv $UV_INDEX", "my-corp=https://a.test/simple", "uv $UV_INDEX_MY_CORP_PASSWORD", "canary-word"),
			"", "SEALED", "a.test=canary-word", "https://a.test/simple", "",
		},
		"uv's logins": {
			sources("uv toml", "[[credential]]\nservice = 'https://a.test/'\nusername = 'me'\nscheme = 'basic'\npassword = 'canary-word'"),
			"~username = 'me'", "~password = 'SEALED'", "a.test=canary-word", "", "",
		},
		"Go's variable outranks its file": {
			sources("go goenv", "GOPROXY=direct", "go $GOPROXY", "https://me:canary-word@a.test|https://b.test,direct"),
			"https://a.test|https://b.test,direct", "https://me:SEALED@a.test|https://b.test,direct", "a.test=canary-word", "https://a.test https://b.test", "",
		},
		"Fedora's Go": {
			sources("go goenv", "GOPROXY=direct\nGOSUMDB=off\nGO111MODULE=on\nGOMODCACHE=/big"), "GOPROXY=direct\nGOSUMDB=off\nGO111MODULE=on\n", "~", "", "direct", "",
		},
		"netrc": {
			sources("go $GOPROXY", "https://a.test:8443", "netrc netrc", "macdef init\ncanary\n\nmachine a.test\n login me # canary\n password \"canary-word\"\ndefault login me password canary"),
			"", "machine a.test login me password SEALED\n", "a.test:8443=canary-word", "https://a.test:8443", "",
		},
		"cargo": {
			sources("cargo $CARGO_REGISTRIES_MY_CORP_INDEX", "sparse+https://a.test/", "cargo toml",
				"registry.token = 'canary-io'\nregistries.my-corp.token = 'Basic "+b64("me:canary-word")+"'\nregistries.other.token = 'canary-other'"),
			"", "~token = 'Basic " + b64("me:SEALED") + "'", "a.test=canary-word other=canary-other", "sparse+https://a.test/", "",
		},
		"Maven": {
			sources("maven xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings><!-- canary --><servers><server><id>lab</id><configuration><httpHeaders>
				<property><name>Private-Token</name><value>${env.CORP_TOKEN}</value></property></httpHeaders></configuration></server>
				<server><id>gpg</id><passphrase>canary</passphrase></server><server><id>old</id><password>{canary/encrypted=}</password></server></servers>
				<profiles><profile><id>p</id><properties><vault.secret.id>canary</vault.secret.id></properties>
				<repositories><repository><id>lab</id><url>https://a.test/api/v4/projects/4711/packages/maven</url></repository></repositories></profile></profiles></settings>`),
			"~<name>Private-Token</name>", "~<value>SEALED</value>", "a.test=canary-from-env old=", "https://a.test/api/v4/projects/4711/packages/maven",
			"server/gpg/passphrase profile/p/properties/vault.secret.id",
		},
		"mise": {
			sources("mise toml", "[tools]\n1password-cli = '2.30'\n[env]\nMODE = 'dev'\nAPI_KEY = 'canary'"), "[env]\nMODE = 'dev'\n\n[tools]\n1password-cli = '2.30'\n", "~", "", "", "env.API_KEY",
		},
	} {
		for _, sealed := range []bool{false, true} {
			setup := registry.Bring(all, test.sources, box(sealed))
			last, want := setup.Copies[len(setup.Copies)-1], map[bool]string{false: test.missing, true: test.sealed}[sealed]
			if part, ok := strings.CutPrefix(want, "~"); last.Err != nil || ok && !strings.Contains(last.Content, part) || !ok && last.Content != want {
				t.Errorf("%s: the copy is\n%s\nwant\n%s\n(%v)", name, last.Content, want, last.Err)
			}
			var tokens, registries []string
			for i, token := range setup.Tokens {
				tokens, setup.Tokens[i].Value = append(tokens, token.Place()+"="+token.Value), ""
			}
			for _, found := range setup.Registries {
				registries = append(registries, found.URL)
			}
			if got, want := fmt.Sprint(tokens, registries, last.Withheld), fmt.Sprintf("[%s] [%s] [%s]", test.tokens, test.registries, test.withheld); got != want {
				t.Errorf("%s: found %s, want %s", name, got, want)
			}
			if said := fmt.Sprint(setup); strings.Contains(said, "canary") {
				t.Errorf("%s: a secret is in %s", name, said)
			}
		}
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
		if got.Lost == passes || strings.Contains(got.Content, "word") || passes && !strings.Contains(address, "me:") && got.Content != address {
			t.Errorf("%s becomes %s", address, got.Content)
		}
	}
}

func TestWhatCannotBeSealed(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:long-enough@a.test/": "", "http://me:long-enough@a.test/": "HTTPS", "https://me:long-enough@nexus/": "full name",
		"https://me:long-enough@10.1.2.3/": "full name", "https://me:short@a.test/": "8 or more",
	} {
		token := registry.Bring(tools(t), sources("pip $PIP_INDEX_URL", address), box(false)).Tokens[0]
		if !strings.Contains(token.Problem, want) || want == "" && token.Problem != "" {
			t.Errorf("%s: %q", address, token.Problem)
		}
	}
}

func TestEachTokenHasItsOwnKey(t *testing.T) {
	var names []string
	for _, token := range registry.Bring(tools(t), sources("npm npmrc", "//a.b.test/x/:_authToken=token-one\n//a.b.test/y/:_authToken=token-two\n"+
		"//a.b.test/z/:_authToken=token-one\n//a-b.test/:_authToken=token-one"), box(false)).Tokens {
		names = append(names, token.Key)
	}
	if got := strings.Join(names, " "); got != "REGISTRY_NPM_A_B_TEST REGISTRY_NPM_A_B_TEST_2 REGISTRY_NPM_A_B_TEST_3" {
		t.Error(got)
	}
}

// FuzzBring checks that no file crashes a launch, and that an error quotes nothing.
func FuzzBring(f *testing.F) {
	all := tools(f)
	for _, seed := range []string{"canary = [", "<a><canary></a>", "machine canary login", "a: [canary", "//:_auth=:\nregistry=://@", "registry \"\"\n[]\n =${}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		for name, tool := range all {
			for _, file := range tool.Files {
				if err := registry.Bring(all, sources(name+" "+file.Format, content), box(true)).Copies[0].Err; err != nil && strings.Contains(err.Error(), "canary") {
					t.Errorf("%s: %v", file.Format, err)
				}
			}
		}
	})
}
