package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// These bound a TOML file, because decoding takes time with the square of the number of its keys.
const (
	maxKeys      = 2000
	maxKeyLength = 256
)

// wrongTypeText is followed by the name of the type that a key has been given.
const wrongTypeText = "this setting does not take a "

// CheckSyntax returns an error unless content is TOML of a size that boxenv reads, whatever its keys are.
func CheckSyntax(content string) error {
	var anything Table

	return decodeTOML(content, &anything)
}

// decodeTOML fills the struct or map that target points to, and refuses a key for which that has no place.
// Its errors never quote a line, which may have a secret.
func decodeTOML[T any](content string, target *T) error {
	if err := checkSize(content); err != nil {
		return err
	}

	err := toml.NewDecoder(strings.NewReader(content)).DisallowUnknownFields().Decode(target)

	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()

		return lineError(line, "there is no setting called "+strings.Join(first.Key(), "."))
	}
	if invalid, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := invalid.Position()

		return lineError(line, reword(invalid.Error(), content))
	}

	return err
}

// reword puts a message of the TOML library into the user's terms. The library has no types for its mistakes, so this
// goes by their words. Only the wording of a refusal rests on that.
func reword(message, content string) string {
	problem := strings.TrimPrefix(message, "toml: ")

	// The rest of "cannot decode TOML string into …" names Go's types.
	if start, _, isWrongType := strings.Cut(problem, " into "); isWrongType {
		problem = wrongTypeText + strings.TrimPrefix(start, "cannot decode TOML ")
	}

	// A non-breaking space comes with text from a web page. The library names only its first byte.
	if strings.Contains(problem, "U+00C2") && strings.Contains(content, "\u00a0") {
		problem = "it holds a non-breaking space; type a plain one"
	}

	return problem
}

// checkSize refuses a text with too many keys, or too long a key. It leaves what is not TOML for decoding to report.
func checkSize(content string) error {
	var parser unstable.Parser
	parser.Reset([]byte(content))

	keys := 0
	for parser.NextExpression() {
		pending := []*unstable.Node{parser.Expression()}

		for len(pending) > 0 {
			node := pending[0]
			pending = append(pending[1:], childrenOf(node)...)

			if node.Kind != unstable.Key {
				continue
			}

			keys++
			if keys > maxKeys || len(node.Data) > maxKeyLength {
				line := parser.Shape(node.Raw).Start.Line
				return lineError(line, "a config takes at most 2,000 keys, of 256 bytes each")
			}
		}
	}

	return nil
}

// Quote writes a TOML string.
func Quote(value string) string {
	const del = 0x7f

	var quoted strings.Builder
	quoted.WriteByte('"')

	for _, c := range []byte(value) {
		switch {
		case c == '"' || c == '\\':
			quoted.WriteByte('\\')
			quoted.WriteByte(c)
		case c < ' ' || c == del:
			fmt.Fprintf(&quoted, `\u%04x`, c)
		default:
			quoted.WriteByte(c)
		}
	}
	quoted.WriteByte('"')

	return quoted.String()
}
