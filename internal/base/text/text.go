// Package text reads files that people type, matches their patterns, and makes their words safe to print.
package text

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the size of the largest typed file, in bytes.
const MaxFile = 1 << 20

// ErrTooLarge reports a file of more than MaxFile bytes.
var ErrTooLarge = errors.New("it is larger than the limit of 1 MiB")

// Read returns the content of r as UTF-8, with LF line ends and no byte order mark. UTF-16 is converted if it has such
// a mark.
func Read(r io.Reader) (string, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, MaxFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFile {
		return "", ErrTooLarge
	}

	content := strings.ReplaceAll(string(data), "\r\n", "\n")
	content = strings.ReplaceAll(content, "\r", "\n")
	// IndexAny takes any invalid byte for U+FFFD. A NUL is the sign of UTF-16 without a mark.
	if at := strings.IndexAny(content, "\x00\uFFFD"); at >= 0 {
		line := 1 + strings.Count(content[:at], "\n")
		return "", fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", line)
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
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	units := []string{"kB", "MB", "GB", "TB"}
	size := float64(bytes) / 1000
	for size >= 1000 && len(units) > 1 {
		size /= 1000
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}

// Duration returns "40 s", "12 min" or "3 h 5 min".
func Duration(d time.Duration) string {
	d = max(0, d.Round(time.Second))
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	}
	return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// Matches reports whether name matches one of patterns, as path.Match reads them. A broken pattern matches nothing.
func Matches(patterns []string, name string) bool {
	for _, pattern := range patterns {
		matched, err := path.Match(pattern, name)
		if err == nil && matched {
			return true
		}
	}
	return false
}

// Clip takes the middle out of a message that quotes too much.
func Clip(message string) string {
	const (
		longest = 600
		kept    = 200
	)
	if len(message) <= longest {
		return message
	}
	clipped := message[:kept] + "…" + message[len(message)-kept:]
	// Either cut may have gone through a character.
	return strings.ToValidUTF8(clipped, "")
}
