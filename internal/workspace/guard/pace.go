package guard

import (
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"boxenv/internal/base/hostfs"
)

// While a run lasts, a changed file is judged once it seems whole, and once git is no longer in the middle of
// something that taking the file would break. A box can fake both, so each wait has an end.
const (
	// quietTime is how long a file has to be unchanged to seem whole.
	quietTime = 300 * time.Millisecond
	// writerTimeout is the longest wait for a writer.
	writerTimeout = 2 * time.Second
	// gitTimeout is the longest wait for git.
	gitTimeout = 5 * time.Second
)

// A file that comes back as fast as it is held is in the project nearly all the time. So a run has to end if one file
// is held more than maxRepeats times within repeatWindow.
const (
	maxRepeats   = 20
	repeatWindow = 2 * time.Minute
)

// ErrKeepsComingBack reports a file that has been held too often for the run to go on.
var ErrKeepsComingBack = errors.New("it was written again each time that it was held")

// progress is what is known of the writing of a changed file.
type progress struct {
	// waited is the time since the change was first seen.
	waited time.Duration
	// writing is the answer of isBeingWritten.
	writing bool
	// gitBusy is set if git is at work in the project.
	gitBusy bool
}

// due reports whether the file is to be judged now.
func (p progress) due() bool {
	isAtRest := !p.writing && !p.gitBusy
	return isAtRest || p.overdue()
}

// overdue reports whether the wait is over, so that the file is judged as it is, whole or not.
func (p progress) overdue() bool {
	if p.gitBusy {
		return p.waited >= gitTimeout
	}
	return p.waited >= writerTimeout
}

// isBeingWritten reports whether a file has just changed, is open for writing, or is gone and may be about to come
// back. content is what has just been read from it.
func isBeingWritten(path string, content Copy) bool {
	if content.isAbsent() {
		return true
	}
	quietSince := time.Now().Add(-quietTime)
	if !hostfs.StampOf(path).Before(quietSince) {
		return true
	}
	return content.isText() && isOpenForWriting(path)
}

// isOpenForWriting asks for a lease to read the file, which Linux refuses while anybody has it open for writing.
func isOpenForWriting(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close() // This ends the lease.

	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}

// pacer times the changed files of one run. The zero value is ready for use.
type pacer struct {
	// seen has the changes that are not settled yet, by path.
	seen map[string]span
	// holds has the recent times at which each path was held.
	holds map[string][]time.Time
}

// span is when a change was first and last seen.
type span struct{ first, last time.Time }

// waited notes that a change is seen now, and returns the time since it was first seen.
func (p *pacer) waited(path string, now time.Time) time.Duration {
	if p.seen == nil {
		p.seen = map[string]span{}
	}
	s, known := p.seen[path]
	if !known {
		s.first = now
	}
	s.last = now
	p.seen[path] = s
	return now.Sub(s.first)
}

// forgetStale drops the changes that have not been seen for a while. One that was undone only for a moment keeps its
// time, so that a box cannot restart the wait in that way.
func (p *pacer) forgetStale(now time.Time) {
	maps.DeleteFunc(p.seen, func(_ string, s span) bool { return now.Sub(s.last) > writerTimeout })
}

// done notes that a change is settled.
func (p *pacer) done(path string) { delete(p.seen, path) }

// held notes that a file is held now, and reports whether that has happened too often.
func (p *pacer) held(path string, now time.Time) (tooOften bool) {
	if p.holds == nil {
		p.holds = map[string][]time.Time{}
	}
	recent := slices.DeleteFunc(p.holds[path], func(then time.Time) bool { return now.Sub(then) > repeatWindow })
	p.holds[path] = append(recent, now)
	return len(p.holds[path]) > maxRepeats
}
