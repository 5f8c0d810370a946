package gitmerge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file finds the lines at which two changes to a file overlap, to tell the user.

// maxSpans is how many places in one file are named.
const maxSpans = 10

// span is the lines of a file from start up to end, without end itself.
type span struct {
	start, end int
}

// hunk is one change to a file. It has replaced the lines was of the old version with the lines now of the new one.
type hunk struct {
	was, now span
}

// hunks returns the changes to a file between two trees. It returns none for a file that is binary, or that one of them
// lacks. It reads the headers of git's diff itself, because go-git can write a patch but not parse one.
func (s Scratch) hunks(ctx context.Context, oldTree, newTree, path string) []hunk {
	out, err := s.Output(ctx, "", "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--histogram",
		"-U0", "--inter-hunk-context=0", oldTree+":"+path, newTree+":"+path)
	if err != nil {
		return nil
	}

	header := regexp.MustCompile(`(?m)^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@`)
	var hunks []hunk
	for _, match := range header.FindAllStringSubmatch(out, -1) {
		hunks = append(hunks, hunk{was: parseSpan(match[1], match[2]), now: parseSpan(match[3], match[4])})
	}
	return hunks
}

// parseSpan reads the digits of a first line and of a count of lines. Git leaves out a count of one.
func parseSpan(first, count string) span {
	start, _ := strconv.Atoi(first)
	lines, _ := strconv.Atoi(cmp.Or(count, "1"))
	if lines == 0 {
		// For an empty span, git names the line before it.
		start++
	}
	return span{start: start, end: start + lines}
}

// String names the lines as a user reads them, such as "7" or "11-13".
func (s span) String() string {
	last := s.end - 1
	if last <= s.start {
		return strconv.Itoa(s.start)
	}
	return fmt.Sprintf("%d-%d", s.start, last)
}

// overlapping names our new lines in each of our hunks that touches one of theirs. Both lists are in the file's order.
func overlapping(ours, theirs []hunk) string {
	var spans []string
	for _, our := range ours {
		for len(theirs) > 0 && theirs[0].was.end < our.was.start {
			theirs = theirs[1:]
		}
		if len(theirs) == 0 || len(spans) == maxSpans {
			break
		}
		if theirs[0].was.start <= our.was.end {
			spans = append(spans, our.now.String())
		}
	}
	return strings.Join(spans, ", ")
}
