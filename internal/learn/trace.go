// Package learn works out, from a failed run, the least that its box would have needed.
package learn

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"io"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Strace returns the options with which strace writes to file what Read takes.
func Strace(file string) []string {
	return []string{"-f", "-qq", "-y", "-xx", "-s", "4096", "-e", "trace=%file,connect", "-e", "status=failed", "-e", "signal=none", "-o", file, "--"}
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
	callLine = pattern(`^\d+ +(\w+)\((?:[\w-]+(?:<([\\x0-9a-f]*)>)?, )?"([\\x0-9a-f]*)"(.*)\) += -1 (ENOENT|EROFS) `)
	connect  = pattern(`^\d+ +connect\(.*_port=htons\((\d+)\),.*?"([\\x0-9a-f]+|[\d.:]+)".* = -1 (?:ECONNREFUSED|EINPROGRESS) `)
	writes   = pattern(`^(creat|mkdir|rmdir|unlink|rename|truncate|f?chmod|utime|mknod)`)
)

// pattern compiles when it is first used, so that no other command waits for that.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Read returns the misses in a trace, each once, in the order of their last tries. Relative paths start at dir, unless the trace knows better.
// ports are those of the loopback to which a connection may have failed.
func Read(trace io.Reader, dir string) (misses []Miss, ports []string) {
	last := map[Miss]int{}
	lines := bufio.NewScanner(io.LimitReader(trace, maxTrace))
	lines.Buffer(nil, 1<<20)
	for number := 0; lines.Scan() && len(last) < maxMisses; number++ {
		call := callLine().FindStringSubmatch(lines.Text())
		if call == nil {
			if port := loopbackPort(lines.Text()); port != "" && len(ports) < 100 && !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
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
		write := call[5] == "EROFS" || writes().MatchString(call[1]) || strings.Contains(call[4], "O_WRONLY") ||
			strings.Contains(call[4], "O_RDWR")
		last[Miss{filepath.Clean(path), write}] = number
	}
	for miss := range last {
		misses = append(misses, miss)
	}
	slices.SortFunc(misses, func(a, b Miss) int { return last[a] - last[b] })
	return misses, ports
}

func loopbackPort(line string) string {
	if call := connect().FindStringSubmatch(line); call != nil {
		if addr, err := netip.ParseAddr(cmp.Or(unescape(call[2]), call[2])); err == nil && addr.Unmap().IsLoopback() {
			return call[1]
		}
	}
	return ""
}

func unescape(text string) string {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, "")) // What a box has garbled is a path that does not exist.
	return string(data)
}
