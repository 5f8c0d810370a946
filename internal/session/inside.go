package session

import (
	"encoding/json"
	"errors"

	"boxenv/internal/guest/hostcall"
)

// describe answers `status` and `explain` in the box, and its pre-commit hook.
func (r *run) describe(call hostcall.Call) ([]byte, error) {
	if call.Kind == hostcall.Held {
		return json.Marshal(r.heldPaths())
	}
	if r.Describe == nil {
		return nil, errors.New("this box cannot describe itself")
	}
	r.looking.Lock()
	defer r.looking.Unlock()
	now := Preview{Decision: r.decision, Purpose: r.purpose(), Plan: r.plan}
	now.Plan.Net.Rules, now.Plan.Net.HostPorts = r.net.Rules(), r.net.HostPorts()
	now.Held = r.books.Held()
	return r.Describe(r.Session, r.log.ID, now, call)
}

func (r *run) heldPaths() []string {
	r.looking.Lock()
	defer r.looking.Unlock()
	var paths []string
	for _, item := range r.books.Held() {
		paths = append(paths, item.Path)
	}
	return paths
}
