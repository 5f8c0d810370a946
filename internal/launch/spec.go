package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"boxenv/bwrap"
	"boxenv/hooks"
	"boxenv/internal/cache"
	"boxenv/internal/inside"
	"boxenv/internal/netrule"
	"boxenv/internal/plan"
	"boxenv/internal/stage"
)

// spec fills in what the plan only names: the content of files, and keys.
func (l Launch) spec(authority []byte) (bwrap.Spec, error) {
	spec := bwrap.Spec{Network: l.Plan.Net.Mode == netrule.Open, Hostname: plan.Hostname, Command: []string{plan.Self, inside.Argument}}
	// A placeholder may be committed, and a box gets not even a digest of what it stands for.
	readable := maps.Clone(l.Keys)
	maps.DeleteFunc(readable, func(name, _ string) bool { return l.Sealed[name] != "" })
	secrets, err := json.Marshal(hooks.Secrets(readable))
	if err != nil {
		return spec, err
	}
	for _, mount := range l.Plan.Mounts {
		if mount.Authority {
			mount.Data = append([]byte("\n"), authority...)
		}
		switch {
		case mount.Kind == bwrap.Symlink && l.Plan.Parent(mount).Source == l.Project.Home():
			continue // The home keeps its links from run to run.
		case mount.Path == plan.Secrets:
			mount.Data = secrets
		case mount.Key != "":
			mount.Data, err = json.Marshal(map[string]string{mount.KeyField: l.Keys[mount.Key]})
		case mount.Kind == bwrap.File && mount.Source != "":
			var start []byte
			if start, err = os.ReadFile(mount.Source); errors.Is(err, fs.ErrPermission) {
				err = nil
				continue // It is no more readable on the host.
			}
			if mount.Data = append(start, mount.Data...); mount.Cookies != "" {
				mount.Data = cookiesOf(start, mount.Cookies[1:])
			}
		}
		if err != nil {
			return spec, err
		}
		spec.Mounts = append(spec.Mounts, mount.Mount)
	}
	return spec, nil
}

// Describe returns bubblewrap's command line, and the mounts that it would really make.
func (l Launch) Describe() ([]string, []plan.Mount, error) {
	var release func()
	var err error
	if l.Plan.Mounts, release, err = cache.Attach(l.Project, l.Bwrap, l.Plan.Mounts); err != nil {
		return nil, nil, err
	}
	defer release()
	planned := l.Plan.Mounts
	l.Plan.Mounts, release = stage.Etc(l.Project.Dirs.Staged(), planned)
	defer release()
	spec, err := l.spec(nil)
	if err != nil {
		return nil, nil, err
	}
	spec.Files = make([]*os.File, inside.Descriptors)
	cmd, err := bwrap.Command(l.Bwrap, spec)
	if err != nil {
		return nil, nil, err
	}
	return append([]string{l.Bwrap}, cmd.Args[1:]...), planned, cmd.Close()
}

func (l Launch) job(net *network) inside.Job {
	job := inside.Job{Program: l.Plan.Program, Args: l.Plan.Args, Dir: l.Plan.Dir}
	if l.Tracer != nil {
		job.Program, job.Args = "", slices.Concat(l.Tracer, []string{cmp.Or(job.Program, job.Args[0])}, job.Args[1:])
	}
	for _, name := range slices.Sorted(maps.Keys(l.Plan.Env)) {
		variable := l.Plan.Env[name]
		switch {
		case variable.Key != "":
			variable.Value = l.Keys[variable.Key]
		case variable.Proxy:
			variable.Value = net.url
		case variable.FromHost:
			variable.Value = os.Getenv(name)
		}
		job.Env = append(job.Env, name+"="+variable.Value)
	}
	return job
}
