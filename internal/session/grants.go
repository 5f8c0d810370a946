package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"boxenv/internal/broker"
	"boxenv/internal/gate"
	"boxenv/internal/guest/hostcall"
	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/internal/policy/configedit"
)

// This file is what a running box can be given. Each kind is judged before the user is asked, and a grant with no Allow needs no answer.

// connectionWaits is how long a connection to an unknown host does.
const connectionWaits = time.Minute

func (r *run) request(ctx context.Context, call hostcall.Call, posted func(broker.Question)) (string, error) {
	consider, known := map[hostcall.Kind]func(string) (broker.Grant, error){
		hostcall.Write: r.considerWrite, hostcall.Read: r.considerRead, hostcall.Host: r.considerHost, hostcall.Port: r.considerPort,
	}[call.Kind]
	if !known {
		return "", errors.New("a box can request write, read, host or port")
	}
	r.looking.Lock()
	g, err := consider(string(call.Subject))
	r.looking.Unlock()
	if g.Kind, g.Why = call.Kind, call.Why; err != nil {
		return "", fmt.Errorf("that cannot be granted: %w", err)
	} else if g.Allow == nil {
		return "this box has that already: " + g.Title(), nil
	}
	if err = r.desk.Ask(ctx, g, posted); err == nil && g.Moot != nil { // A rule may have decided it either way.
		_, err = consider(string(call.Subject))
	}
	if err != nil {
		return "", fmt.Errorf("not granted: %w", err)
	}
	r.looking.Lock()
	defer r.looking.Unlock()
	if g.Kind == hostcall.Write && slices.Contains(r.plan.Filtered, r.Project.Root) { // The filter is a mount over the old one.
		return "granted: " + g.Title() + "; run `cd \"$PWD\"` before you write", nil
	}
	return "granted: " + g.Title(), nil
}

// changing returns do, run while the guard is not looking.
func (r *run) changing(do func() error) func() error {
	return func() error {
		r.looking.Lock()
		defer r.looking.Unlock()
		return do()
	}
}

func (r *run) saving(change func(configedit.Text) configedit.Text) func() error {
	return func() error { return configedit.Local(r.Project, change) }
}

func (r *run) considerWrite(string) (g broker.Grant, _ error) {
	switch g.Subject = "the project"; {
	case r.draft != nil:
		g.Subject = "draft " + r.draft.Name
	case r.decision.Access == gate.ReadOnly && r.Policy.GVisor:
		return g, errors.New("a box under gVisor cannot become writable; it takes a new run")
	case r.decision.Access == gate.ReadOnly:
		g.Details = []string{"at the launch, " + r.decision.Summary + "; a checkpoint comes first"}
		for _, rule := range r.Policy.Write {
			g.Details = append(g.Details, "that includes "+rule.Value)
		}
		g.Allow, g.Save, g.Saves = r.changing(r.unlock), r.alwaysWrite, alwaysWrite
	}
	return g, nil
}

// unlock takes a writable run's steps, from git's facts to the open journal, and only then lets the box write.
func (r *run) unlock() (err error) {
	if r.decision.Access == gate.Write {
		return nil
	}
	ctx, was := context.Background(), r.decision
	if _, err := r.finishKilled(ctx, r.Project.Root); err != nil {
		return err
	}
	r.decision.Access, r.decision.Why, r.decision.Ask = gate.Write, "you allowed it, after a checkpoint", true
	_ = r.readGit(ctx)
	r.Hooks().Renew(ctx, r.facts)
	r.chooseFilter()
	now, err := plan.Build(r.Inputs, r.purpose())
	if err == nil {
		now, err = r.plan.Unlock(now)
	}
	if err == nil {
		err = r.Project.Dirs.Expose(now.Exposed())
	}
	if err == nil {
		r.trustMounts(now)
		err = r.openBooks(ctx)
	}
	if err == nil {
		_, err = r.books.Check(ctx)
	}
	if err != nil {
		_, closeErr := r.books.Finish(ctx)
		r.decision, r.books, r.journal = was, nil, nil
		return errors.Join(err, closeErr)
	}
	r.plan.Mounts, r.plan.Filtered, r.plan.InFilter = now.Mounts, now.Filtered, now.InFilter
	r.watcher.Wake()
	if err := r.box.Unlock(now, r.filterFor(now), r.journal.BoxFile()); err != nil {
		err = fmt.Errorf("the box could not be made writable, so it was stopped: %w", err)
		r.requestStop(err)
		r.box.Kill()
		return err
	}
	return nil
}

func (r *run) considerRead(path string) (g broker.Grant, _ error) {
	target, err := r.Host.Tree.Resolve(path)
	if r.line != nil {
		return g, errors.New("a box " + r.place() + " gets none of the user's other files")
	} else if err != nil || !filepath.IsAbs(path) {
		return g, fmt.Errorf("the host has no %s", path)
	}
	g.Subject = target.Path
	if access, _ := r.plan.Access(target.Path); access != plan.Absent && access != plan.Hidden {
		return g, nil
	}
	rule := r.PathRule(target.Path)
	g.Saves, g.Save = policy.Line("files.read", rule), r.saving(func(config configedit.Text) configedit.Text { return config.Add("files.read", rule) })
	g.Allow = r.changing(func() error {
		err := r.box.Show(target.Path, target.Info)
		if err == nil {
			r.plan.Mounts = r.plan.Showing(target.Path).Mounts
		}
		return err
	})
	return g, r.CheckShow(r.plan, target)
}

var errNoNetwork = errors.New(`this box has no network, because net.mode is "none"`)

func (r *run) considerHost(host string) (g broker.Grant, err error) {
	target, err := netrule.ParseTarget(host)
	if g.Subject = target.String(); err != nil {
		target, err = netrule.ParseTarget(net.JoinHostPort(strings.Trim(host, "[]"), "443"))
		g.Subject = target.Host()
	}
	if err != nil {
		return g, fmt.Errorf("name one host, such as example.com or example.com:8080: %w", err)
	}
	rule, _ := netrule.Parse(g.Subject, plan.Granted) // It is a target's own spelling.
	judge := func() netrule.Verdict {
		rules := r.net.Rules()
		verdict := rules.Judge(target)
		if verdict.Allowed && target.Name == "" {
			return rules.JudgeAddress(netip.AddrPortFrom(target.Addr, target.Port), nil)
		}
		return verdict
	}
	switch verdict := judge(); {
	case r.net.Mode == netrule.None:
		return g, errNoNetwork
	case r.net.Mode == netrule.Open:
		return g, nil
	case target.Name == "localhost" || target.Addr.IsLoopback() || target.Addr.IsUnspecified():
		return g, errors.New("for a server on the host's loopback, request its port")
	case verdict.Allowed:
		return g, nil
	case verdict.Fix == "":
		return g, errors.New(verdict.Reason)
	default:
		g.Details = []string{verdict.Reason}
	}
	g.Saves, g.Save = policy.Line("net.allow", g.Subject), func() error { return r.saveNet(true, []string{g.Subject}) }
	g.Allow = func() error { return r.net.Allow(rule) }
	g.Moot = func() bool { verdict := judge(); return verdict.Allowed || verdict.Fix == "" }
	g.Deny = func(save bool) error {
		if save {
			return r.saveNet(false, []string{g.Subject})
		}
		return nil
	}
	return g, nil
}

// askForHost is net.ask: a connection makes the request.
func (r *run) askForHost(ctx context.Context, target netrule.Target, program string) error {
	g, err := r.considerHost(target.String())
	if g.Kind, g.Within = hostcall.Host, connectionWaits; err != nil || g.Allow == nil {
		return err
	}
	if program != "" {
		g.Details = append(g.Details, "the program calls itself "+program)
	}
	return r.desk.Ask(ctx, g, nil)
}

func (r *run) considerPort(number string) (g broker.Grant, _ error) {
	port, err := strconv.ParseUint(number, 10, 16)
	switch g.Subject = fmt.Sprint(port); {
	case err != nil || port == 0 || port == redirect.ProxyPort || port == redirect.DirectPort:
		return g, fmt.Errorf("a port is a number from 1 to 65535, and %d and %d are boxenv's", redirect.ProxyPort, redirect.DirectPort)
	case r.net.Mode == netrule.None:
		return g, errNoNetwork
	case r.net.Mode == netrule.Open || slices.Contains(r.net.HostPorts(), uint16(port)):
		return g, nil
	}
	g.Details = []string{"the box would reach whatever listens on that port of your loopback"}
	g.Saves = policy.Line("net.host_ports", g.Subject)
	g.Save = r.saving(func(config configedit.Text) configedit.Text { return config.Add("net.host_ports", g.Subject) })
	g.Allow = func() error { return r.net.BringIn(uint16(port)) }
	return g, nil
}
