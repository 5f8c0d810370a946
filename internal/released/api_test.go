// Package released checks that the public packages still export what each release did.
package released

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var public = []string{"bwrap", "envrc", "hooks", "keys"}

// TestReleasedAPI compares the packages with testdata/released/*-api.txt.
// With -v it prints the lines that no list has yet, which are the next release's file.
func TestReleasedAPI(t *testing.T) {
	var exported []string
	for _, name := range public {
		exported = append(exported, features(load(t, name))...)
	}
	files, _ := filepath.Glob("../../testdata/released/*-api.txt")
	var listed []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(data), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			listed = append(listed, line)
			// A pointer has its value's methods too.
			onValue := strings.Replace(line, " method (*", " method (", 1)
			if !slices.Contains(exported, line) && !slices.Contains(exported, onValue) {
				t.Errorf("%s: gone or changed: %s", filepath.Base(file), line)
			}
		}
	}
	if len(listed) == 0 {
		t.Error("testdata/released lists no name")
	}
	added := slices.DeleteFunc(exported, func(line string) bool { return slices.Contains(listed, line) })
	if len(added) > 0 {
		t.Logf("in no list:\n%s", strings.Join(added, "\n"))
	}
}

// load compiles a package of this module, and reads what it exports.
func load(t *testing.T, name string) *types.Package {
	t.Helper()
	// Reading the folder makes `go test` drop its cached result when a file there changes.
	if _, err := os.ReadDir("../../" + name); err != nil {
		t.Fatal(err)
	}
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		list := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path)
		list.Stderr = os.Stderr
		file, err := list.Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	}).Import("boxenv/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

// features returns a line for each thing in a package that another could depend on.
func features(pkg *types.Package) []string {
	var lines []string
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			lines = append(lines, "const "+name+" "+spell(object.Type())+" = "+object.Val().ExactString())
		case *types.Var:
			lines = append(lines, "var "+name+" "+spell(object.Type()))
		case *types.Func:
			lines = append(lines, "func "+name+signature(object.Signature()))
		case *types.TypeName:
			lines = slices.Concat(lines, shape(name, object.Type()), methods(name, object.Type()))
		}
	}
	for i, line := range lines {
		lines[i] = pkg.Name() + ": " + strings.ReplaceAll(line, pkg.Path()+".", "")
	}
	return lines
}

func shape(name string, t types.Type) []string {
	switch t := t.Underlying().(type) {
	case *types.Struct:
		lines := []string{"type " + name + " struct"}
		for field := range t.Fields() {
			kind := "field"
			if field.Embedded() {
				kind = "embedded"
			}
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s %s.%s %s", kind, name, field.Name(), spell(field.Type())))
			}
		}
		return lines
	case *types.Interface:
		// The line names all its methods, because one more would break the types that implement it.
		var names []string
		for method := range t.Methods() {
			names = append(names, method.Name())
		}
		return []string{"type " + name + " interface { " + strings.Join(names, ", ") + " }"}
	default:
		return []string{"type " + name + " " + spell(t)}
	}
}

// methods leaves out those promoted from another module's type, for which the embedded field stands.
func methods(name string, t types.Type) []string {
	var lines []string
	onValue := types.NewMethodSet(t)
	sets := map[string]*types.MethodSet{name: onValue, "*" + name: types.NewMethodSet(types.NewPointer(t))}
	for receiver, set := range sets {
		for selection := range set.Methods() {
			method := selection.Obj().(*types.Func)
			own := method.Pkg() != nil && strings.HasPrefix(method.Pkg().Path(), "boxenv/")
			if own && method.Exported() && (set == onValue || onValue.Lookup(nil, method.Name()) == nil) {
				lines = append(lines, "method ("+receiver+") "+method.Name()+signature(method.Signature()))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// spell writes a type without aliases or the names of parameters.
func spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Signature:
		return "func" + signature(t)
	case *types.Pointer:
		return "*" + spell(t.Elem())
	case *types.Slice:
		return "[]" + spell(t.Elem())
	case *types.Map:
		return "map[" + spell(t.Key()) + "]" + spell(t.Elem())
	default:
		return t.String()
	}
}

func signature(s *types.Signature) string {
	spellAll := func(tuple *types.Tuple) (all []string) {
		for v := range tuple.Variables() {
			all = append(all, spell(v.Type()))
		}
		return all
	}
	params, results := spellAll(s.Params()), strings.Join(spellAll(s.Results()), ", ")
	if s.Variadic() {
		params[len(params)-1] = "..." + strings.TrimPrefix(params[len(params)-1], "[]")
	}
	if s.Results().Len() > 1 {
		results = "(" + results + ")"
	}
	return strings.TrimSpace("(" + strings.Join(params, ", ") + ") " + results)
}
