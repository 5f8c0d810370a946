package plan

import (
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/network/netrule"
	"boxenv/internal/policy"
)

// textsIn returns each string and each slice of bytes that can be reached from a value, but for the made-up disk.
func textsIn(value reflect.Value) []string {
	if !value.IsValid() || value.Type() == reflect.TypeFor[fs.FileInfo]() {
		return nil
	}

	var texts []string
	kind := value.Kind()
	switch {
	case kind == reflect.String:
		return []string{value.String()}
	case kind == reflect.Pointer, kind == reflect.Interface:
		return textsIn(value.Elem())
	case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return []string{string(value.Bytes())}
	case kind == reflect.Slice:
		for i := range value.Len() {
			texts = append(texts, textsIn(value.Index(i))...)
		}
	case kind == reflect.Map:
		for _, key := range value.MapKeys() {
			texts = slices.Concat(texts, textsIn(key), textsIn(value.MapIndex(key)))
		}
	case kind == reflect.Struct && value.Type() != reflect.TypeFor[hostfs.Tree]():
		for i := range value.NumField() {
			texts = append(texts, textsIn(value.Field(i))...)
		}
	}
	return texts
}

func TestNeitherAPlanNorItsBuilderHasASecretOfTheHosts(t *testing.T) {
	const secret = "canary-7Qx91LmZ"
	f := newFixture()
	for _, name := range []string{"TOKEN", "ANTHROPIC_API_KEY", "DIRENV_DIFF", "EXPORTED_TOKEN", "npm_config__auth"} {
		f.Host.Env[name] = secret
	}
	f.Host.Env["GOPROXY"] = "https://me:" + secret + "@a.test"
	f.write(files{
		"~/.npmrc":      "//a.test/:_authToken=${TOKEN}\n//b.test/:_authToken=" + secret + "\n",
		"~/.codex/.env": "OPENAI_API_KEY=" + secret + "\n",
		"~/app/.env":    "TOKEN=" + secret + "\n",
	})
	f.Policy.Net = netrule.Public
	f.run.AllAgents = true
	f.run.Writable = false
	f.run.Locked = true
	f.run.EnvSources = EnvSources{Wanted: true, Exports: []string{"EXPORTED_TOKEN"}}

	b, _ := newBuilder(f.Inputs, f.run)
	b.addHostBasics()
	for name, value := range map[string]reflect.Value{
		"the builder":        reflect.ValueOf(b),
		"the tools' sources": reflect.ValueOf(b.findToolSources()),
		"the plan":           reflect.ValueOf(f.mustBuild(t)),
	} {
		for _, text := range textsIn(value) {
			if strings.Contains(text, secret) {
				t.Errorf("%s has %q", name, text)
			}
		}
	}
}

func TestAPlanOnlyNamesASecretThatTheUserPasses(t *testing.T) {
	const secret = "canary-7Qx91LmZ"
	f := newFixture()
	f.Host.Env["TOKEN"] = secret
	f.Policy.Pass = []policy.Rule{{Value: "TOKEN", Origin: "env.pass in .boxenv.toml"}}

	p := f.mustBuild(t)
	if !p.Env["TOKEN"].FromHost {
		t.Error("the box does not get the variable")
	}
	if slices.Contains(textsIn(reflect.ValueOf(p)), secret) {
		t.Error("the plan has its value")
	}
}

// A new field of a profile may name a variable in a path. Unless pathPatterns lists that field, the builder would take
// the variable for one that names no folder.
func TestTheBuilderGetsEveryVariableThatAProfileNamesInAPath(t *testing.T) {
	f := newFixture()
	var names []string
	for _, text := range textsIn(reflect.ValueOf(policy.Default().Profiles)) {
		if strings.HasPrefix(text, "$") && !strings.HasPrefix(text, "${") && text != "$TO" {
			os.Expand(text, func(name string) string {
				names = append(names, name)
				f.Host.Env[name] = "/folder"
				return ""
			})
		}
	}
	if !slices.Contains(names, "GOPATH") {
		t.Fatalf("the profiles name only %q", names)
	}

	known := f.withoutSecrets().Host.Env
	for _, name := range names {
		if known[name] != "/folder" {
			t.Errorf("the builder does not get $%s", name)
		}
	}
}
