package broker

import (
	"slices"
	"sync"
	"time"
)

// rateLimit counts how often something has happened in the last minute. The zero value is ready to use.
type rateLimit struct {
	mu    sync.Mutex
	times []time.Time
}

// take reports whether it may happen once more, and if so counts that.
func (r *rateLimit) take(eachMinute int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = slices.DeleteFunc(r.times, func(at time.Time) bool { return time.Since(at) > time.Minute })
	if len(r.times) >= eachMinute {
		return false
	}
	r.times = append(r.times, time.Now())
	return true
}
