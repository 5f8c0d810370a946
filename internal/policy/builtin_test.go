package policy

import (
	"bytes"
	"flag"
	"go/format"
	"os"
	"reflect"
	"testing"

	"boxenv/internal/registry"

	"github.com/pelletier/go-toml/v2"
	"github.com/sanity-io/litter"
)

var generate = flag.Bool("generate", false, "write builtin.go from the files in profiles/")

const builtInHead = `// Code generated from the files in profiles/ by go generate; DO NOT EDIT.

package policy

import "boxenv/internal/registry"

func builtIn() Profiles {
	return `

func TestTheBuiltInProfilesAreTheFiles(t *testing.T) {
	want := Profiles{
		System: profile[System](t, "system"), Toolchains: profile[map[string]Toolchain](t, "toolchains"),
		Agents: profile[map[string]Agent](t, "agents"), Network: profile[Network](t, "network"),
		Shares: profile[map[string]Share](t, "shares"), Caches: profile[map[string]Cache](t, "caches"),
		Registries: profile[map[string]registry.Tool](t, "registries"), Programs: profile[Programs](t, "programs"),
	}
	for name, agent := range want.Agents {
		agent.Name = name
		want.Agents[name] = agent
	}
	if *generate {
		literal := litter.Options{HomePackage: "policy", HideZeroValues: true, DisablePointerReplacement: true}.Sdump(want)
		source, err := format.Source([]byte(builtInHead + literal + "\n}\n"))
		if err == nil {
			err = os.WriteFile("builtin.go", source, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	} else if !reflect.DeepEqual(builtIn(), want) {
		t.Error("builtin.go differs from the files in profiles/; run `go generate ./internal/policy`")
	}
}

func profile[T any](t *testing.T, name string) (value T) {
	t.Helper()
	data, err := os.ReadFile("profiles/" + name + ".toml")
	if err == nil {
		err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&value)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return value
}
