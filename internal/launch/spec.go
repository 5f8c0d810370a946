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
	"boxenv/internal/guest"
	"boxenv/internal/network/netrule"
	"boxenv/internal/plan"
)

// notBwraps picks out the entries of a plan that the host makes itself. The home keeps its links from run to run.
func (l Launch) notBwraps(p plan.Plan) func(plan.Mount) bool {
	home := l.Project.Home()
	return func(m plan.Mount) bool {
		return m.IsLate() || m.Kind == bwrap.Symlink && p.Parent(m).Source == home
	}
}

func (l Launch) spec(p plan.Plan) (bwrap.Spec, error) {
	skip := l.notBwraps(p)
	mounts, err := l.fill(p.Mounts, nil, func(m plan.Mount) bool { return !skip(m) })
	return bwrap.Spec{
		Mounts: mounts, Network: p.Net.Mode == netrule.Open, Hostname: plan.Hostname,
		Command: firstProcess, Files: make([]*os.File, guest.Descriptors),
	}, err
}

// fill returns the mounts that are wanted, with what the plan only names: the content of files, and keys.
func (l Launch) fill(mounts []plan.Mount, authority []byte, wanted func(plan.Mount) bool) (filled []bwrap.Mount, err error) {
	for _, mount := range mounts {
		if mount.Authority {
			mount.Data = append([]byte("\n"), authority...)
		}
		switch {
		case !wanted(mount):
			continue
		case mount.Path == plan.Secrets:
			// A placeholder may be committed, and a box gets not even a digest of what it stands for.
			readable := maps.Clone(l.Keys.InBox)
			maps.DeleteFunc(readable, func(name, _ string) bool { return l.Keys.Sealed[name] != "" })
			mount.Data, err = json.Marshal(hooks.Secrets(readable))
		case mount.Key != "":
			mount.Data, err = json.Marshal(map[string]string{mount.KeyField: l.Keys.InBox[mount.Key]})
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
			return nil, err
		}
		filled = append(filled, mount.Mount)
	}
	return filled, nil
}

// Describe returns bubblewrap's command line, and the mounts that a box would really have.
func (l Launch) Describe() ([]string, []plan.Mount, error) {
	mounts, release, err := l.settle()
	if err != nil {
		return nil, nil, err
	}
	defer release()
	spec, err := l.spec(mounts.staged)
	if err != nil {
		return nil, nil, err
	}
	cmd, err := bwrap.Command(l.Bwrap, spec)
	if err != nil {
		return nil, nil, err
	}
	return append([]string{l.Bwrap}, cmd.Args[1:]...), mounts.planned.Mounts, cmd.Close()
}

func (l Launch) job(net *network) guest.Job {
	job := guest.Job{Program: l.Plan.Program, Args: l.Plan.Args, Dir: l.Plan.Dir}
	if l.Tracer != nil {
		job.Program, job.Args = "", slices.Concat(l.Tracer, []string{cmp.Or(job.Program, job.Args[0])}, job.Args[1:])
	}
	for _, name := range slices.Sorted(maps.Keys(l.Plan.Env)) {
		variable := l.Plan.Env[name]
		switch {
		case variable.Key != "":
			variable.Value = l.Keys.InBox[variable.Key]
		case variable.Proxy:
			variable.Value = net.url
		case variable.FromHost:
			variable.Value = os.Getenv(name)
		}
		job.Env = append(job.Env, name+"="+variable.Value)
	}
	return job
}
