// Package learn works out, from a failed run, the least that its box would have needed.
package learn

import (
	"bufio"
	"encoding/hex"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Strace returns the options with which strace writes to file what Read takes.
func Strace(file string) []string {
	return []string{"-f", "-qq", "-y", "-xx", "-s", "4096", "-e", "trace=%file", "-e", "status=failed", "-e", "signal=none", "-o", file, "--"}
}

// Miss is a path that a program did not find, or could not write.
type Miss struct {
	Path  string
	Write bool
}

const (
	maxTrace  = 512 << 20
	maxMisses = 100_000
)

var (
	// With -xx every byte of a path is escaped, so no name can pass for syntax.
	callLine = regexp.MustCompile(`^\d+ +(\w+)\((?:[\w-]+(?:<([\\x0-9a-f]*)>)?, )?"([\\x0-9a-f]*)"(.*)\) += -1 (ENOENT|EROFS) `)
	writes   = regexp.MustCompile(`^(creat|mkdir|rmdir|unlink|rename|truncate|f?chmod|utime|mknod)`)
)

// Read returns the misses in a trace, each once, in the order of their last tries. Relative paths start at dir, unless the trace knows better.
func Read(trace io.Reader, dir string) []Miss {
	last := map[Miss]int{}
	lines := bufio.NewScanner(io.LimitReader(trace, maxTrace))
	lines.Buffer(nil, 1<<20)
	for number := 0; lines.Scan() && len(last) < maxMisses; number++ {
		call := callLine.FindStringSubmatch(lines.Text())
		if call == nil {
			continue
		}
		path, base := unescape(call[3]), unescape(call[2])
		if path == "" || strings.ContainsRune(path+base, 0) {
			continue
		}
		if !filepath.IsAbs(base) {
			base = dir
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		write := call[5] == "EROFS" || writes.MatchString(call[1]) || strings.Contains(call[4], "O_WRONLY") ||
			strings.Contains(call[4], "O_RDWR")
		last[Miss{filepath.Clean(path), write}] = number
	}
	var misses []Miss
	for miss := range last {
		misses = append(misses, miss)
	}
	slices.SortFunc(misses, func(a, b Miss) int { return last[a] - last[b] })
	return misses
}

func unescape(text string) string {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, "")) // What a box has garbled is a path that does not exist.
	return string(data)
}
