package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Limits bound a run. Zero is no limit.
type Limits struct {
	// Memory is in bytes.
	Memory    int64         `json:"memory"`
	Processes int64         `json:"processes"`
	Time      time.Duration `json:"nanoseconds"`
}

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	tebibyte = 1 << 40
)

const (
	// minMemory and minProcesses leave room for the box's first process.
	minMemory    = 16 * mebibyte
	minProcesses = 32
	// maxProcesses is the most that Linux can have.
	maxProcesses = 1 << 22
)

// Describe returns a few words for each limit that is set.
func (l Limits) Describe() []string {
	var words []string

	if l.Memory > 0 {
		words = append(words, fmt.Sprintf("%d MiB", l.Memory/mebibyte))
	}
	if l.Processes > 0 {
		words = append(words, fmt.Sprintf("%d processes", l.Processes))
	}
	if l.Time > 0 {
		words = append(words, l.Time.String())
	}

	return words
}

func setMemoryLimit(p *Policy, a assignment) error {
	size := parseSize(a.value())
	if size < minMemory {
		return errors.New(`limits.memory takes a size of 16M or more, such as "512M" or "4G"`)
	}
	p.Limits.Memory = size

	return nil
}

func setProcessLimit(p *Policy, a assignment) error {
	count, err := strconv.ParseInt(a.value(), 10, 64)
	if err != nil || count < minProcesses || count > maxProcesses {
		return errors.New("limits.processes counts threads too, and takes a number from 32 to 4194304")
	}
	p.Limits.Processes = count

	return nil
}

func setTimeLimit(p *Policy, a assignment) error {
	compact := strings.ToLower(strings.ReplaceAll(a.value(), " ", ""))

	duration, err := time.ParseDuration(compact)
	if err != nil || duration <= 0 {
		return errors.New(`limits.time takes a duration, such as "90s" or "1h30m"`)
	}
	p.Limits.Time = duration

	return nil
}

// parseSize reads a size such as "512M", "4 GB" or "1.5GiB", all in powers of two. It returns 0 for what is no size.
func parseSize(value string) int64 {
	form := regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([mgt])(?:i?b)?$`)

	groups := form.FindStringSubmatch(asWord(value))
	if groups == nil {
		return 0
	}

	number, err := strconv.ParseFloat(groups[1], 64)
	if err != nil {
		return 0
	}
	units := map[string]float64{"m": mebibyte, "g": gibibyte, "t": tebibyte}

	return int64(number * units[groups[2]])
}
