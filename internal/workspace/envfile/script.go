package envfile

import (
	"bytes"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"boxenv/internal/base/plain"
)

// viewOfScript shows those commands of a bash script in which all literal text is plain. It does not list the lines of
// the other commands as nameless: no box runs direnv, so a box misses only the variables.
func viewOfScript(source string, keys []string) View {
	if source == "" {
		return View{}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		// The parser's own message would quote the file.
		return View{Problem: "it cannot be read as a bash script", Secret: true}
	}

	var view View
	var shown bytes.Buffer
	for _, statement := range file.Stmts {
		withheld, isPlain := inspectStatement(statement, keys)
		view.Withheld = append(view.Withheld, withheld...)
		if !isPlain {
			view.Secret = true
			continue
		}
		if err := syntax.NewPrinter().Print(&shown, statement); err != nil {
			view.Secret = true
			continue
		}
		shown.WriteByte('\n')
	}
	view.Data = shown.Bytes()
	return view
}

// inspectStatement reports whether all the text in a statement is plain, and names the variables whose values are not.
func inspectStatement(statement *syntax.Stmt, keys []string) (withheld []string, isPlain bool) {
	isPlain = true
	syntax.Walk(statement, func(node syntax.Node) bool {
		name, words := wordsOf(node)
		if plain.Is(name, joinLiterals(words)) && !slices.Contains(keys, name) {
			return true
		}
		isPlain = false
		if plain.IsName(name) {
			withheld = append(withheld, name)
		}
		return true
	})
	return withheld, isPlain
}

// wordsOf returns the words that are judged together in an assignment, a default such as ${NAME:-word}, a command or a
// lone word. name is the variable that they are a value for, if there is one. A word may be nil.
func wordsOf(node syntax.Node) (name string, words []*syntax.Word) {
	switch node := node.(type) {
	case *syntax.Assign:
		if node.Name != nil {
			name = node.Name.Value
		}
		words = append(words, node.Value)
		if node.Array != nil {
			for _, element := range node.Array.Elems {
				words = append(words, element.Value)
			}
		}
		return name, words
	case *syntax.ParamExp:
		if node.Exp != nil && node.Param != nil {
			return node.Param.Value, []*syntax.Word{node.Exp.Word}
		}
	case *syntax.CallExpr:
		return "", node.Args
	case *syntax.Word:
		return "", []*syntax.Word{node}
	}
	return "", nil
}

func joinLiterals(words []*syntax.Word) string {
	var joined strings.Builder
	for _, word := range words {
		if word != nil {
			joined.WriteString(literal(word.Parts) + " ")
		}
	}
	return joined.String()
}

// literal returns the text of a word. Where only running the script would give the text, it puts a plain stand-in, so
// that the rest of the word can still be judged by its shape.
func literal(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(part.Value)
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(literal(part.Parts))
		case *syntax.ParamExp:
			word.WriteString(standInFor(part))
		default:
			word.WriteString("x")
		}
	}
	return word.String()
}

// standInFor returns the text to judge in the place of a variable: its default, an absolute path, or a number.
func standInFor(variable *syntax.ParamExp) string {
	if variable.Exp != nil && variable.Exp.Word != nil {
		return literal(variable.Exp.Word.Parts)
	}
	if variable.Param != nil && slices.Contains([]string{"HOME", "PWD", "PATH"}, variable.Param.Value) {
		return "/1"
	}
	return "1"
}
