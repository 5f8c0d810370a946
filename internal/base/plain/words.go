package plain

import (
	"slices"
	"strings"
	"unicode"
)

const decimalDigits = "0123456789"

const (
	// maxDigits is as many as an IPv4 address has. A card's number has more.
	maxDigits = 12
	// maxLetters is the length of the longest word, or run of words in camel case.
	maxLetters = 24
	// maxAbbreviations is how many abbreviations one value may have.
	maxAbbreviations = 2
	// maxRarePairs is how many unusual pairs of letters a word may have. In random letters, over half of all are.
	maxRarePairs = 1
)

// isWords reports words, numbers and a few abbreviations, joined as in us-east-1 or config/app.yml.
func isWords(text string) bool {
	count, ok := abbreviationsIn(text)
	return ok && count <= maxAbbreviations
}

// abbreviationsIn counts the pieces of text that are no words, but too short to be a secret. It fails on any other.
func abbreviationsIn(text string) (count int, ok bool) {
	digitCount := 0
	for piece := range strings.FieldsFuncSeq(text, among("-_./+*")) {
		switch {
		case strings.Trim(piece, decimalDigits) == "":
			digitCount += len(piece)
		case isWord(piece):
			// Words may be as many as they like.
		case abbreviation().MatchString(piece):
			count++
		default:
			return 0, false
		}
	}
	return count, digitCount <= maxDigits
}

// abbreviation matches such as npmjs, s3, HS256, 512MB, k8s and sqlite3, but not hunter2.
var abbreviation = pattern(`^(` + strings.Join([]string{
	`[a-z]{1,5}`,
	`[A-Z]{1,5}`,
	`([a-z]{1,2}|[A-Z]{1,2})\d{1,3}`,
	`[a-z]{3,4}\d{1,2}`,
	`\d{1,6}([a-z]{1,3}|[KMGT]i?[Bb]?)`,
	`[a-z]\d\d?[a-z]`,
	`Xm[sx]\d{1,5}[kmgKMG]`,
	`(central|(north|south)(east|west))\d{1,3}`,
	`(sqlite|python|oauth|mysql|psycopg|argon|sha|aes|aarch|llama|utf8mb|latin|redis)\d{1,3}`,
}, "|") + `)$`)

// follows has, for each letter from a to z, those that often come next in the words that programmers use.
var follows = strings.Fields(`
	bcdfgiklmnprstuvwxyz abeilorsuy acehiklorstuy abdegilmorsuvy abcdefgilmnopqrstuvwxy aefilortuy aeghilnorsu
	aeiortuy abcdefgklmnoprstvxz aeosu aeis adehilostuy abeimopsuy acdefgiknostuvy abcdfgijklmnoprstuvwxy
	aehiloprstuy lu acdefgiklmnorstuvy acehiklmopqstuwy acehiloprstuy abcdefgilmnprst aeio aehinos aeipt aeimnopst
	aeio`)

// isWord reports letters that read like a word or a few, in one case or in camel case.
func isWord(piece string) bool {
	letters := []rune(piece)
	if len(letters) > maxLetters || slices.ContainsFunc(letters, isNoLetter) {
		return false
	}

	allCapitals := piece == strings.ToUpper(piece)
	rarePairs := 0
	wordStart := 0
	for i := 1; i < len(letters); i++ {
		startsWord := !allCapitals && unicode.IsUpper(letters[i])
		if !startsWord {
			if isRarePair(letters[i-1], letters[i]) {
				rarePairs++
			}
			continue
		}
		// In camel case each word has three letters or more. Only the first may have two, as in isOpen.
		shortest := 3
		if wordStart == 0 {
			shortest = 2
		}
		if i-wordStart < shortest || len(letters)-i < 3 {
			return false
		}
		wordStart = i
	}
	return rarePairs <= maxRarePairs
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// isRarePair reports two letters that seldom follow each other. It has no opinion of letters beyond ASCII.
func isRarePair(first, second rune) bool {
	first = unicode.ToLower(first)
	second = unicode.ToLower(second)
	if first > 'z' || second > 'z' {
		return false
	}
	return !strings.ContainsRune(follows[first-'a'], second)
}
