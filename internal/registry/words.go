package registry

import (
	"strings"
	"unicode"

	"boxenv/internal/base/plain"
)

// This file tells the names that people choose from what could be a token.

// isPlainWord reports text that is no secret, by this package's test or by that of package plain.
func isPlainWord(text string) bool { return isMadeOfNames(text) || plain.Is("", text) }

// isMadeOfNames reports text that has only pieces such as npm, Maven2 and 4711 between its punctuation.
func isMadeOfNames(text string) bool {
	for piece := range strings.FieldsFuncSeq(text, isSeparator) {
		if !isName(piece) {
			return false
		}
	}

	return true
}

// isName reports a number, or a word with at most a capital at its start and a few digits at its end.
func isName(piece string) bool {
	const (
		maxLetters = 24
		// maxDigits lets the number of an AWS account pass.
		maxDigits      = 12
		maxFinalDigits = 3
	)

	word := strings.TrimRight(piece, "0123456789")
	if word == "" {
		return len(piece) <= maxDigits
	}
	if len(word) > maxLetters || len(piece)-len(word) > maxFinalDigits {
		return false
	}

	return !strings.ContainsFunc(word, unicode.IsDigit) && !strings.ContainsFunc(word[1:], unicode.IsUpper)
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// isSafeKey reports a setting's key that may be shown, and given to a box. Where a long line was broken in two, what is
// read as the second one's key is part of a value.
func isSafeKey(key string) bool {
	const (
		maxPiece = 32
		// maxMixedPiece is for a piece with digits in several places, as tokens have.
		maxMixedPiece = 8
	)

	if before, location, hasAddress := strings.Cut(key, "//"); hasAddress {
		return isSafeKey(before) && isSafeAddressKey(location)
	}

	for piece := range strings.FieldsFuncSeq(key, isSeparator) {
		runsOfDigits := len(strings.FieldsFunc(piece, unicode.IsLetter))
		if len(piece) > maxPiece || len(piece) > maxMixedPiece && runsOfDigits > 1 {
			return false
		}
	}

	return true
}

// isSafeAddressKey is isSafeKey for what follows the slashes in a key such as //npm.example.com/:_authToken.
func isSafeAddressKey(key string) bool {
	location, field, hasSlash := strings.Cut(key, "/:")
	if colon := strings.LastIndex(key, ":"); !hasSlash && colon >= 0 {
		location = key[:colon]
		field = key[colon:]
	}

	a, ok := parseAddress("https://" + location)

	return ok && !a.hasLogin() && isSafeKey(field)
}
