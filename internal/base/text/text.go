// Package text reads files that people type, matches their patterns, and makes their words safe to print.
package text

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the size of the largest typed file, in bytes.
const MaxFile = 1 << 20

// ErrTooLarge reports more than MaxFile.
var ErrTooLarge = errors.New("it is larger than the limit of 1 MiB")

// Read returns what r holds as UTF-8 with LF line ends and no byte order mark.
func Read(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFile {
		return "", ErrTooLarge
	}
	content := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if at := strings.IndexAny(content, "\x00\uFFFD"); at >= 0 {
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", 1+strings.Count(content[:at], "\n"))
	}
	return content, nil
}

// Printable escapes whatever a terminal would act on or hide, line breaks included.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r != utf8.RuneError && strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// Count returns "1 key" or "2 keys".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Size returns "512 B" or "1.5 MB".
func Size(bytes int64) string {
	size, units := float64(bytes), "kMGT"
	if bytes < 1000 {
		return fmt.Sprint(bytes, " B")
	}
	for size /= 1000; size >= 1000 && len(units) > 1; size /= 1000 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

// Duration returns "40 s", "12 min" or "3 h 5 min".
func Duration(d time.Duration) string {
	switch seconds := int(max(0, d.Round(time.Second).Seconds())); {
	case seconds < 60:
		return fmt.Sprint(seconds, " s")
	case seconds < 3600:
		return fmt.Sprint(seconds/60, " min")
	default:
		return fmt.Sprint(seconds/3600, " h ", seconds/60%60, " min")
	}
}

// Matches reports whether name matches one of patterns, as path.Match reads them. A broken pattern matches nothing.
func Matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	})
}

// Clip takes the middle out of a message that quotes too much.
func Clip(message string) string {
	if len(message) <= 600 {
		return message
	}
	return strings.ToValidUTF8(message[:200]+"…"+message[len(message)-200:], "")
}
