package plain

import (
	"strings"
	"unicode"
)

const (
	maxDigits        = 12 // an IPv4 address has as many, and a card's number more
	maxLetters       = 24
	maxAbbreviations = 2
)

// isWords reports words, numbers and a few abbreviations, joined as in us-east-1 or config/app.yml.
func isWords(text string) bool {
	count, ok := abbreviationsIn(text)
	return ok && count <= maxAbbreviations
}

// abbreviationsIn counts the pieces of text that are no words, but too short to be a secret. It fails on any other.
func abbreviationsIn(text string) (count int, ok bool) {
	digits := 0
	for piece := range strings.FieldsFuncSeq(text, among("-_./+*")) {
		switch {
		case strings.Trim(piece, "0123456789") == "":
			digits += len(piece)
		case isWord(piece):
		case abbreviation().MatchString(piece):
			count++
		default:
			return 0, false
		}
	}
	return count, digits <= maxDigits
}

// abbreviation matches such as npmjs, s3, HS256, 512MB, k8s and sqlite3, but not hunter2.
var abbreviation = pattern(`^([a-z]{1,5}|[A-Z]{1,5}|([a-z]{1,2}|[A-Z]{1,2})\d{1,3}|[a-z]{3,4}\d{1,2}|\d{1,6}([a-z]{1,3}|[KMGT]i?[Bb]?)|` +
	`[a-z]\d\d?[a-z]|Xm[sx]\d{1,5}[kmgKMG]|` +
	`(central|(north|south)(east|west)|sqlite|python|oauth|mysql|psycopg|argon|sha|aes|aarch|llama|utf8mb|latin|redis)\d{1,3})$`)

// follows has, for each letter from a to z, those that often come next in the words that programmers use.
var follows = strings.Fields(`bcdfgiklmnprstuvwxyz abeilorsuy acehiklorstuy abdegilmorsuvy abcdefgilmnopqrstuvwxy aefilortuy
	aeghilnorsu aeiortuy abcdefgklmnoprstvxz aeosu aeis adehilostuy abeimopsuy acdefgiknostuvy abcdfgijklmnoprstuvwxy aehiloprstuy lu
	acdefgiklmnorstuvy acehiklmopqstuwy acehiloprstuy abcdefgilmnprst aeio aehinos aeipt aeimnopst aeio`)

// isWord reports letters that read like a word or a few, in one case or in camel case. In random letters, over half
// of the pairs are rare ones.
func isWord(piece string) bool {
	letters := []rune(piece)
	shouted := piece == strings.ToUpper(piece)
	rare, humpAt := 0, 0
	for i, r := range letters {
		switch {
		case !unicode.IsLetter(r):
			return false
		case i == 0:
		case !shouted && unicode.IsUpper(r):
			if humpAt > 0 && i-humpAt < 3 || i < 2 || len(letters)-i < 3 {
				return false
			}
			humpAt = i
		default:
			before, r := unicode.ToLower(letters[i-1]), unicode.ToLower(r)
			if before <= 'z' && r <= 'z' && !strings.ContainsRune(follows[before-'a'], r) {
				rare++
			}
		}
	}
	return len(letters) <= maxLetters && rare <= 1
}
