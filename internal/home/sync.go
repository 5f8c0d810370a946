package home

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"boxenv/internal/base/notify"
	"boxenv/internal/plan"
)

// Logins are polled at first, because an inotify descriptor takes 15 ms to close, which a short run would notice.
// After that they are watched, because polling takes 0.3% of a core.
const (
	pollInterval        = 200 * time.Millisecond
	pollsBeforeWatching = 10
)

// SyncLogins keeps the host's logins and the box's the same until stop is called, and syncs them once more then.
// A refresh token can be used only once, so whichever side keeps an old one is logged out.
func (h *Home) SyncLogins(p plan.Plan) (stop func() error) {
	syncer := &loginSyncer{home: h, synced: map[string]string{}}
	for _, agent := range p.Agents {
		if !agent.OwnKey && agent.Login.From != "" {
			syncer.agents = append(syncer.agents, agent)
		}
	}

	ctx, cancel := context.WithCancel(context.Background())

	var running sync.WaitGroup
	if len(syncer.agents) > 0 {
		running.Go(func() { syncer.run(ctx) })
	}

	return func() error {
		cancel()
		running.Wait()

		if _, err := syncer.syncAll(); err != nil {
			return fmt.Errorf("could not save the refreshed login, so the agent may ask you to log in again: %w", err)
		}
		return nil
	}
}

// loginSyncer syncs the logins of one run.
type loginSyncer struct {
	home   *Home
	agents []plan.Agent
	// synced has the contents that both files had at the last try that went well, by the path of the box's file.
	// Until one of them changes, there is no need to take the lock.
	synced map[string]string
}

// run syncs until ctx ends. It reports no error, since a message would break into the agent's screen. After one, it
// goes back to polling, and so tries again.
func (s *loginSyncer) run(ctx context.Context) {
	for polls := 1; ; polls++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}

		_, err := s.syncAll()
		if err != nil || polls%pollsBeforeWatching != 0 {
			continue
		}

		if watcher, err := notify.New(); err == nil {
			_ = watcher.Run(ctx, 0, s.syncAll)
		}
	}
}

// syncAll syncs each agent's login, and returns the files to watch. One agent's failure does not cost another its
// login.
func (s *loginSyncer) syncAll() ([]string, error) {
	var files []string
	var errs []error

	for _, agent := range s.agents {
		files = append(files, agent.Login.From, filepath.Join(s.home.root.Name(), agent.Login.To))
		errs = append(errs, s.sync(agent))
	}

	return files, errors.Join(errs...)
}

func (s *loginSyncer) sync(agent plan.Agent) error {
	host, box := s.home.logins(agent)
	contents := string(host.data) + string(box.data)

	if s.synced[agent.Login.To] != contents && !host.hasSameTokens(box) {
		err := s.home.withRecord(func(r *record) error { return s.home.exchange(r, agent) })
		if err != nil {
			return err
		}
	}
	s.synced[agent.Login.To] = contents

	return nil
}
