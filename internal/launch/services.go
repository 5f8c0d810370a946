package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"boxenv/bwrap"
	"boxenv/internal/base/store"
	"boxenv/internal/broker"
	"boxenv/internal/guest"
	"boxenv/internal/home"
	"boxenv/internal/plan"
)

// services are what the host prepares and runs for a box while bubblewrap makes it.
type services struct {
	net   *network
	job   guest.Job
	files []bwrap.Mount // for plan.Late
	stops []func()
}

func (s *services) start(l Launch, boxHome *home.Home) (err error) {
	if err := l.unlock(); err != nil {
		return err
	}
	var toApprove map[string]string
	if l.Terminal {
		toApprove = l.Keys.InBox
	}
	if err := boxHome.Furnish(l.Plan, toApprove); err != nil {
		return err
	}
	if s.net, err = l.newNetwork(); err != nil {
		return err
	}
	s.job, s.stops = l.job(s.net), append(s.stops, s.net.close)
	if s.files, err = l.fill(l.Plan.Mounts, s.net.proxy.Authority(), plan.Mount.IsLate); err != nil {
		return err
	}
	if l.ID != "" {
		stop, err := broker.Listen(broker.In(l.Project.State()), l.ID, s.net.answer)
		if err != nil {
			return fmt.Errorf("cannot make this run's control socket: %w", err)
		}
		s.stops = append(s.stops, stop)
	}
	s.stops = append(s.stops, l.mirror(boxHome.Mirror(l.Plan)))
	return nil
}

func (l *Launch) unlock() error {
	if l.Unlock == nil {
		return nil
	}
	made := slices.DeleteFunc(slices.Clone(l.Plan.Mounts), l.notBwraps(l.Plan))
	var err error
	if l.Plan, l.Keys, err = l.Unlock(); err != nil {
		return err
	}
	if !reflect.DeepEqual(made, slices.DeleteFunc(slices.Clone(l.Plan.Mounts), l.notBwraps(l.Plan))) {
		return errors.New("not running: the keys ask for other mounts than this box has; check the login in your agents.toml")
	}
	return nil
}

// attach gives a box that has been made its files and its network.
func (s *services) attach(box *guest.Handles) error {
	root, err := os.OpenRoot(fmt.Sprint("/proc/self/fd/", box.Folder.Fd()))
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range s.files {
		name := strings.TrimPrefix(file.Path, plan.Late+"/")
		if err := errors.Join(store.MakeDir(root, filepath.Dir(name), 0o755), root.WriteFile(name, file.Data, file.Mode)); err != nil {
			return fmt.Errorf("cannot put a file into the box: %w", err)
		}
	}
	return s.net.attach(box)
}

func (s *services) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}
