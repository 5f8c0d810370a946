package runlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The limits of one run's file.
const (
	// maxRunSize is the size beyond which a run logs only what is new, what was decided or sent, and its end.
	maxRunSize = 4 << 20
	// maxTopics is how many different topics can count as new.
	maxTopics = 2000
)

// The limits of a project's log.
const (
	maxRuns = 100
	maxSize = 32 << 20

	// Pruning reads the size of every file. So it waits until there are spareRuns too many, or a run has logged
	// largeRunSize bytes.
	spareRuns    = 10
	largeRunSize = 32 << 10
)

// Log writes one run's file. It is safe for concurrent use.
type Log struct {
	// ID names the run. IDs sort by time.
	ID string

	path string
	// secrets are in lower case.
	secrets []string

	// mu guards the fields below.
	mu sync.Mutex
	// file is nil until the run has started.
	file *os.File
	size int
	seen map[topic]bool
	// notable has the first event about each refused host and each taken port.
	notable []Event
	dropped int
	// err is the first error in writing. Nothing is written after it.
	err error
}

// topic is what an event is about. An event is new if the run has had none with its topic.
type topic struct {
	kind Kind
	host string
	port uint16
	path string
}

// Create returns the log of a run that starts now. Its file is made by the Started event.
// A log that cannot be written says so at Close.
func Create(dir string) *Log {
	id := NewID()
	return &Log{ID: id, path: runFile(dir, id), seen: map[topic]bool{}}
}

// Add writes an event. It returns the event as written, and whether the run has had none like it.
func (l *Log) Add(e Event) (written Event, isNew bool) {
	e.Run = l.ID
	e.Time = time.Now()
	l.redactEvent(&e)

	l.mu.Lock()
	defer l.mu.Unlock()

	isNew = l.remember(e)
	switch {
	case e.Kind == Started:
		l.err = l.createFile()
		e.Version = formatVersion
		e.setRoot(e.Project)
	case e.Kind == Exited:
		e.Dropped = l.dropped
	case l.size > maxRunSize && !isNew && !isAlwaysLogged(e.Kind):
		l.dropped++
		return e, false
	}

	l.write(e)
	return e, isNew
}

// isAlwaysLogged reports the kinds of event that a box must not be able to keep out of the log by flooding it.
func isAlwaysLogged(kind Kind) bool {
	return kind == Ruled || kind == Granted || kind == Pushed
}

// remember notes an event's topic, and reports whether that is new.
func (l *Log) remember(e Event) bool {
	about := topic{kind: e.Kind, host: e.Host, port: e.Port, path: e.Path}
	if l.seen[about] || len(l.seen) >= maxTopics {
		return false
	}

	l.seen[about] = true
	if e.Kind == Refused || e.Kind == PortTaken {
		l.notable = append(l.notable, e)
	}
	return true
}

func (l *Log) createFile() error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.file = file
	return nil
}

func (l *Log) write(e Event) {
	if l.file == nil || l.err != nil {
		return
	}
	line, err := json.Marshal(e)
	if err != nil {
		return // Only a time beyond the year 9999 does not encode.
	}

	line = append(line, '\n')
	l.size += len(line)
	_, l.err = l.file.Write(line)
}

// Notable returns the first event about each host that was refused, or about each port that was taken.
// kind is Refused or PortTaken.
func (l *Log) Notable(kind Kind) []Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.notable), func(e Event) bool { return e.Kind != kind })
}

// Close closes the file, and returns the first error in writing it.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return l.err
	}

	closeErr := l.file.Close()
	if l.err != nil {
		return l.err
	}
	return closeErr
}

// Prune removes the oldest runs beyond the limits of the project's log, but not this one or one that is running.
// Call it after Close.
func (l *Log) Prune(running func() []string) {
	dir := filepath.Dir(l.path)
	ids := Runs(dir)
	if l.size < largeRunSize && len(ids) < maxRuns+spareRuns {
		return
	}

	inUse := append(running(), l.ID)
	var count int
	var size int64
	for _, id := range slices.Backward(ids) {
		path := runFile(dir, id)
		count++
		if info, err := os.Stat(path); err == nil {
			size += info.Size()
		}

		overLimit := count > maxRuns || size > maxSize
		if overLimit && !slices.Contains(inUse, id) {
			_ = os.Remove(path) // If this fails, a later run tries again.
		}
	}
}

// Append adds an event to a run that is over. It starts a line of its own, since a killed run may have left half of
// one.
func Append(dir, id string, kind Kind) error {
	line, err := json.Marshal(Event{Run: id, Time: time.Now(), Kind: kind})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(runFile(dir, id), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}

	_, writeErr := fmt.Fprintf(file, "\n%s\n", line)
	closeErr := file.Close()
	return errors.Join(writeErr, closeErr)
}
