package envrc

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
)

// This file reads scripts without running them. Unlike a load, that finds what is absent or in a branch not taken.

const (
	// maxScript is the size of the largest script that is read, in bytes.
	maxScript = 1 << 20
	// maxErrors is how often read goes on after a line that it cannot parse, and that bash might.
	maxErrors = 50

	byteOrderMark = "\uFEFF"
)

// scanner gathers the inputs of the project at root.
type scanner struct {
	Inputs

	root string
	// scanned has the paths of the scripts that have been read.
	scanned map[string]bool
	// functions has, by name, the bodies of the functions of which no call has been seen yet.
	functions map[string]*syntax.Stmt
	// changedFolder is set once a script has run cd, after which a relative glob may be meant for any folder.
	changedFolder bool
}

func newScanner(root string) *scanner {
	return &scanner{
		Inputs:    Inputs{Files: []string{filepath.Join(root, ".direnv")}},
		root:      root,
		scanned:   map[string]bool{},
		functions: map[string]*syntax.Stmt{},
	}
}

// isOwn reports a script that people write for the project. Others, such as nvm's, are full of paths that have nothing
// to do with it.
func (s *scanner) isOwn(script string) bool {
	return hostfs.Within(script, s.root) && !hostfs.Within(script, filepath.Join(s.root, ".direnv"))
}

// place describes where in a script a command stands.
type place struct {
	// dir is the working folder.
	dir string
	// script is the path of the file.
	script string
	// values has the values that each variable can have.
	values map[string][]string
	// runs is set in a script of the project's own, outside the functions that are never called.
	runs bool
	// isCode is set where what a command prints is run, or names variables, as in `eval "$(cat file)"`.
	isCode bool
	// inSubshell is set in a command substitution, whose working folder is its own.
	inSubshell bool
}

// scan reads a script that starts in the working folder dir, unless it has been read already.
func (s *scanner) scan(dir, script string) {
	if s.scanned[script] {
		return
	}
	s.scanned[script] = true
	data, err := store.Read(os.OpenFile, script, maxScript)
	if err != nil {
		// A script that is absent loads nothing, and its own path has been noted.
		return
	}
	s.read(dir, script, string(data))
}

// read visits every command of a script, whether or not it would run.
func (s *scanner) read(dir, script, text string) {
	at := place{dir: dir, script: script, values: map[string][]string{}, runs: s.isOwn(script)}
	text = strings.TrimPrefix(text, byteOrderMark)
	for range maxErrors {
		errorAt := s.readUntilError(text, at)
		if !errorAt.IsValid() {
			return
		}
		// Reading goes on with the line after the error.
		offset := min(int(errorAt.Offset()), len(text))
		_, text, _ = strings.Cut(text[offset:], "\n")
	}
}

// readUntilError returns the position of the first syntax error, which is not valid if there is none.
func (s *scanner) readUntilError(text string, at place) syntax.Pos {
	var errorAt syntax.Pos
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(text)) {
		if err == nil {
			s.walk(statement, at)
		} else if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
			errorAt = parseErr.Pos
		}
	}
	return errorAt
}

func (s *scanner) walk(top syntax.Node, at place) {
	syntax.Walk(top, func(node syntax.Node) bool { return s.visit(node, at) })
}

// visit handles one node. It returns false if it has walked the node's children itself, as standing in another place.
func (s *scanner) visit(node syntax.Node, at place) bool {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil && s.isOwn(at.script) {
			s.functions[node.Name.Value] = node.Body
		}
		at.runs = false
		s.walk(node.Body, at)
		return false

	case *syntax.CmdSubst:
		at.inSubshell = true
		for _, statement := range node.Stmts {
			s.walk(statement, at)
		}
		return false

	case *syntax.WordIter:
		at.values[node.Name.Value] = at.expandAll(node.Items)

	case *syntax.Assign:
		if node.Value == nil {
			return true
		}
		if node.Name == nil {
			// This is `export $(…)`, whose output names variables.
			at.isCode = true
			s.walk(node.Value, at)
			return false
		}
		at.values[node.Name.Value] = at.expand(node.Value.Parts)

	case *syntax.Redirect:
		if at.isCode && node.Op == syntax.RdrIn {
			s.addExisting(at, at.expand(node.Word.Parts))
		}

	case *syntax.CallExpr:
		name := s.call(node, at)
		runsItsArguments := name == "eval" || name == "source" || name == "."
		if runsItsArguments && !at.isCode {
			at.isCode = true
			for _, word := range node.Args {
				s.walk(word, at)
			}
			return false
		}
	}
	return true
}
