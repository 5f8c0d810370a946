// Package learn works out, from a failed run, the least that its box would have needed. It only proposes: the
// user agrees to each change, and the plan checks it like any other setting.
package learn

import (
	"bufio"
	"cmp"
	"encoding/hex"
	"io"
	"maps"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Strace returns the options with which strace writes a trace for Read to a file.
func Strace(file string) []string {
	return []string{
		"-f", "-qq",
		// These have it give the folder of each descriptor, and every path whole, with each byte escaped.
		"-y", "-xx", "-s", "4096",
		"-e", "trace=%file,connect",
		"-e", "status=failed",
		"-e", "signal=none",
		"-o", file,
		"--",
	}
}

// Miss is a path that a program did not find, or could not write.
type Miss struct {
	Path  string
	Write bool
}

// A box writes the trace, so these bound what reading it may cost.
const (
	maxTrace  = 512 << 20
	maxLine   = 1 << 20
	maxMisses = 100_000
	maxPorts  = 100
)

// escaped matches a string of strace's. Every byte of it is written as \xNN, so no name can pass for syntax.
const escaped = `[\\x0-9a-f]*`

var (
	// failedFileCall matches a call on a path. Its groups are the call's name, the folder that a relative path starts
	// at, the path, the other arguments, and the error.
	failedFileCall = pattern(`^\d+ +(\w+)\((?:[\w-]+(?:<(` + escaped + `)>)?, )?"(` + escaped + `)"(.*)\)` +
		` += -1 (ENOENT|EROFS) `)
	// failedConnect matches a connection that was refused, or may yet be. Its groups are the port and the address.
	failedConnect = pattern(`^\d+ +connect\(.*_port=htons\((\d+)\),.*?"([\\x0-9a-f]+|[\d.:]+)".*` +
		` = -1 (?:ECONNREFUSED|EINPROGRESS) `)
	// writingCall matches the names of the calls that always write.
	writingCall = pattern(`^(creat|mkdir|rmdir|unlink|rename|truncate|f?chmod|utime|mknod)`)
)

// pattern compiles an expression when it is first used, so that no other command waits for that.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// Read returns the misses in a trace, each once, in the order of their last tries. Relative paths start at dir, unless
// the trace names another folder. It also returns the ports of the loopback to which a connection may have failed.
func Read(trace io.Reader, dir string) (misses []Miss, ports []string) {
	lastTry := map[Miss]int{}
	lines := bufio.NewScanner(io.LimitReader(trace, maxTrace))
	lines.Buffer(nil, maxLine)
	for number := 0; lines.Scan() && len(lastTry) < maxMisses; number++ {
		if miss, ok := parseMiss(lines.Text(), dir); ok {
			lastTry[miss] = number
			continue
		}
		port, ok := parseLoopbackPort(lines.Text())
		if ok && len(ports) < maxPorts && !slices.Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	misses = slices.SortedFunc(maps.Keys(lastTry), func(a, b Miss) int { return lastTry[a] - lastTry[b] })
	return misses, ports
}

func parseMiss(line, dir string) (Miss, bool) {
	groups := failedFileCall().FindStringSubmatch(line)
	if groups == nil {
		return Miss{}, false
	}
	call := groups[1]
	base := unescape(groups[2])
	path := unescape(groups[3])
	arguments := groups[4]
	errno := groups[5]
	if path == "" || strings.ContainsRune(path+base, 0) {
		return Miss{}, false
	}

	if !filepath.IsAbs(base) {
		base = dir
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	opensToWrite := strings.Contains(arguments, "O_WRONLY") || strings.Contains(arguments, "O_RDWR")
	write := errno == "EROFS" || opensToWrite || writingCall().MatchString(call)
	return Miss{Path: filepath.Clean(path), Write: write}, true
}

func parseLoopbackPort(line string) (string, bool) {
	groups := failedConnect().FindStringSubmatch(line)
	if groups == nil {
		return "", false
	}
	// Only some versions of strace escape an address.
	addr, err := netip.ParseAddr(cmp.Or(unescape(groups[2]), groups[2]))
	if err != nil || !addr.Unmap().IsLoopback() {
		return "", false
	}
	return groups[1], true
}

// unescape returns "" for what strace cannot have written.
func unescape(text string) string {
	data, err := hex.DecodeString(strings.ReplaceAll(text, `\x`, ""))
	if err != nil {
		return ""
	}
	return string(data)
}
