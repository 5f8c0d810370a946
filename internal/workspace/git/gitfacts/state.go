package gitfacts

import (
	"strings"
)

const StashRef = "refs/stash"

func IsHash(word string) bool {
	return (len(word) == 40 || len(word) == 64) && strings.Trim(word, "0123456789abcdef") == ""
}
