package envfile

import (
	"bytes"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/plain"
)

// ofScript keeps the commands in which all that is spelled out is plain. No box runs direnv, so only names are reported.
func ofScript(source string, keys []string) (v View) {
	if source == "" {
		return v
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil { // It would quote the file.
		return View{Problem: "it cannot be read as a bash script", Secret: true}
	}
	var shown bytes.Buffer
	for _, statement := range file.Stmts {
		harmless := true
		syntax.Walk(statement, func(node syntax.Node) bool {
			name, value := spelled(node)
			if !plain.Is(name, value) || slices.Contains(keys, name) {
				if harmless = false; plain.IsName(name) {
					v.Withheld = append(v.Withheld, name)
				}
			}
			return true
		})
		if harmless && syntax.NewPrinter().Print(&shown, statement) == nil {
			shown.WriteByte('\n')
		} else {
			v.Secret = true
		}
	}
	v.Data = shown.Bytes()
	return v
}

// spelled returns the text of an assignment, a command or a word.
func spelled(node syntax.Node) (name, value string) {
	var words []*syntax.Word
	switch node := node.(type) {
	case *syntax.Assign:
		if words = append(words, node.Value); node.Name != nil {
			name = node.Name.Value
		}
		if node.Array != nil {
			for _, element := range node.Array.Elems {
				words = append(words, element.Value)
			}
		}
	case *syntax.ParamExp:
		if node.Exp != nil && node.Param != nil {
			name, words = node.Param.Value, append(words, node.Exp.Word)
		}
	case *syntax.CallExpr:
		words = node.Args
	case *syntax.Word:
		words = append(words, node)
	}
	for _, word := range words {
		if word != nil {
			value += literal(word.Parts) + " "
		}
	}
	return name, value
}

// literal puts something harmless in the place of what only running the script would give.
func literal(parts []syntax.WordPart) (word string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word += part.Value
		case *syntax.SglQuoted:
			word += part.Value
		case *syntax.DblQuoted:
			word += literal(part.Parts)
		case *syntax.ParamExp:
			switch {
			case part.Exp != nil && part.Exp.Word != nil:
				word += literal(part.Exp.Word.Parts)
			case part.Param != nil && slices.Contains([]string{"HOME", "PWD", "PATH"}, part.Param.Value):
				word += "/1"
			default:
				word += "1"
			}
		default:
			word += "x"
		}
	}
	return word
}
