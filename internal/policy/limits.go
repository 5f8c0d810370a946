package policy

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Limits bound a run. Zero is no limit.
type Limits struct {
	Memory    int64         `json:"memory"` // bytes
	Processes int64         `json:"processes"`
	Time      time.Duration `json:"nanoseconds"`
}

// The box's first process needs a little of each.
const (
	minMemory    = 16 << 20
	minProcesses = 32
)

func (l *Limits) apply(f file) error {
	if text := f.Limits.Memory; text != nil {
		parts := regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([mgt])(?:i?b)?$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(*text)))
		if l.Memory = 0; parts != nil {
			size, _ := strconv.ParseFloat(parts[1], 64)
			l.Memory = int64(size * float64(int64(1)<<(20+10*strings.Index("mgt", parts[2]))))
		}
		if l.Memory < minMemory {
			return errors.New(`limits.memory takes a size of 16M or more, such as "512M" or "4G"`)
		}
	}
	if count := f.Limits.Processes; count != nil {
		if l.Processes = *count; *count < minProcesses || *count > 1<<22 {
			return errors.New("limits.processes counts threads too, and takes a number from 32 to 4194304")
		}
	}
	if text := f.Limits.Time; text != nil {
		if l.Time, _ = time.ParseDuration(strings.ToLower(strings.ReplaceAll(*text, " ", ""))); l.Time <= 0 {
			return errors.New(`limits.time takes a duration, such as "90s" or "1h30m"`)
		}
	}
	return nil
}

// Describe returns a few words for each limit that is set.
func (l Limits) Describe() []string {
	var words []string
	if l.Memory > 0 {
		words = append(words, strconv.FormatInt(l.Memory>>20, 10)+" MiB")
	}
	if l.Processes > 0 {
		words = append(words, strconv.FormatInt(l.Processes, 10)+" processes")
	}
	if l.Time > 0 {
		words = append(words, l.Time.String())
	}
	return words
}
