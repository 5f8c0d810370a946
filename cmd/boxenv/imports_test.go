package main

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// These tests keep the imports as docs/architecture.md describes them. A package is named without "boxenv/" and
// "internal/", and a name that ends in "/..." takes in the packages below it.

// groups follow a run. A package may import only its own group and those before it.
var groups = []string{
	"base/... runlog",
	"host/...",
	"bwrap envrc hooks keys",
	"network/...",
	"policy/... project/... registry",
	"workspace/...",
	"agent",
	"gate plan/...",
	"guest/... home wall/...",
	"broker",
	"history",
	"session/...",
	"learn report setup/... watch",
	"cmd/boxenv e2e/... released",
}

// innerCore decides what a box gets, builds the box, and keeps the keys.
const innerCore = `base/... runlog host/... bwrap hooks keys network/... policy policy/sites project/... registry
	workspace/envfile workspace/git/gitconfig workspace/git/gitfacts workspace/git/gitindex workspace/gitfs/gitrules
	gate plan/... guest guest/hostcall guest/inner guest/standin wall wall/bubblewrap wall/cache wall/limit
	session/secrets`

// outerCore takes a run through its steps, answers a running box, and checks what a box leaves for the host.
const outerCore = `envrc workspace/checkpoint workspace/draft workspace/git/... workspace/gitfs workspace/githooks
	workspace/guard workspace/journal guest/link guest/tools guest/treesync wall/gvisor wall/remote home broker history
	session session/monitor session/survey session/tempdir`

// The core may call on these packages outside it, which only propose or put into words.
const (
	advisersOfInnerCore = "agent"
	advisersOfOuterCore = "agent policy/configedit workspace/patch session/control session/failure session/notice"
)

// coreLibraries lists the modules that the core may import. Each is trusted as much as the core is.
var coreLibraries = []string{
	"al.essio.dev/pkg/shellescape", "filippo.io/age", "github.com/go-git/go-git", "github.com/godbus/dbus",
	"github.com/gofrs/flock", "github.com/hanwen/go-fuse", "github.com/hashicorp/yamux", "github.com/joho/godotenv",
	"github.com/pavlo-v-chernykh/keystore-go", "github.com/pelletier/go-toml", "github.com/tidwall/",
	"github.com/zalando/go-keyring", "go.yaml.in/yaml", "golang.org/x/", "mvdan.cc/sh",
}

// goPackage is a package of this module, as `go list` describes it. It leaves out what only tests import.
type goPackage struct {
	ImportPath string
	Imports    []string
	// Deps has the indirect imports too.
	Deps []string
}

func listPackages(t *testing.T) []goPackage {
	t.Helper()
	out, err := exec.Command("go", "list", "-json=ImportPath,Imports,Deps", "boxenv/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	var all []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

func isOurs(importPath string) bool { return strings.HasPrefix(importPath, "boxenv/") }

// isAmong reports whether a package of ours is one of those that a list names.
func isAmong(importPath, list string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(importPath, "boxenv/"), "internal/")
	for _, pattern := range strings.Fields(list) {
		top, hasChildren := strings.CutSuffix(pattern, "/...")
		if name == top || (hasChildren && strings.HasPrefix(name, top+"/")) {
			return isOurs(importPath)
		}
	}
	return false
}

func startsWithAny(importPath string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(importPath, prefix) })
}

func groupOf(importPath string) int {
	return slices.IndexFunc(groups, func(group string) bool { return isAmong(importPath, group) })
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range listPackages(t) {
		if groupOf(p.ImportPath) < 0 {
			t.Errorf("%s is in no group", p.ImportPath)
		}
		for _, imported := range p.Imports {
			if groupOf(imported) > groupOf(p.ImportPath) {
				t.Errorf("%s imports %s, of a later group", p.ImportPath, imported)
			}
		}
	}
}

func TestTheCoreIsFenced(t *testing.T) {
	for _, p := range listPackages(t) {
		var allowed string
		switch {
		case isAmong(p.ImportPath, innerCore):
			allowed = innerCore + " " + advisersOfInnerCore
		case isAmong(p.ImportPath, outerCore):
			allowed = innerCore + " " + outerCore + " " + advisersOfOuterCore
		default:
			continue
		}
		for _, imported := range p.Imports {
			first, _, _ := strings.Cut(imported, "/")
			isLibrary := strings.Contains(first, ".")
			if isLibrary && !startsWithAny(imported, coreLibraries) {
				t.Errorf("%s is in the core, and imports the library %s", p.ImportPath, imported)
			}
			if isOurs(imported) && !isAmong(imported, allowed) {
				t.Errorf("%s imports %s, from beyond its fence", p.ImportPath, imported)
			}
		}
	}
}

func TestDecisionsNeedNoKeyringFilterGuardOrProcess(t *testing.T) {
	const forbidden = "keys host envrc base/child workspace/git workspace/gitfs workspace/guard"
	libraries := []string{"filippo.io/age", "github.com/godbus", "github.com/hanwen", "github.com/zalando"}

	all := listPackages(t)
	for _, p := range all {
		if !isAmong(p.ImportPath, "gate plan agent") {
			continue
		}
		for _, needed := range p.Deps {
			if isAmong(needed, forbidden) || startsWithAny(needed, libraries) {
				t.Errorf("%s depends on %s", p.ImportPath, needed)
			}
		}
		// Two parsing libraries import os/exec for functions that boxenv does not call, so only our own code is
		// checked.
		for _, other := range all {
			isPartOfIt := other.ImportPath == p.ImportPath || slices.Contains(p.Deps, other.ImportPath)
			if isPartOfIt && slices.Contains(other.Imports, "os/exec") {
				t.Errorf("%s depends on os/exec, through %s", p.ImportPath, other.ImportPath)
			}
		}
	}
}

func TestSomeImportsHaveOnePlace(t *testing.T) {
	importers := map[string]string{
		"boxenv/bwrap":                 "wall/bubblewrap setup/doctor",
		"boxenv/internal/base/testkit": "",
		"github.com/go-git/":           "project/gitdir workspace/git/...",
		"github.com/godbus/":           "keys",
		"github.com/hanwen/":           "workspace/gitfs",
	}
	for _, p := range listPackages(t) {
		for _, imported := range p.Imports {
			for prefix, allowed := range importers {
				if strings.HasPrefix(imported, prefix) && !isAmong(p.ImportPath, allowed) {
					t.Errorf("%s imports %s, which only these may: %s", p.ImportPath, imported, allowed)
				}
			}
		}
	}
}
