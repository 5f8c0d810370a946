package draft

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/store"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
)

// This file has what a draft remembers of its runs on another machine, and under gVisor.

// These are the files in MachineDir. The local box that talks to the machine writes them.
const (
	// TicketFile has a Ticket, for as long as some of the draft's work has not come back.
	TicketFile = "ticket"

	// UntouchedFile exists if the last run has brought nothing back.
	UntouchedFile = "untouched"
)

// machineDirName is the name of MachineDir in a draft's folder.
const machineDirName = "away"

// Ticket says where on another machine a draft's work is.
type Ticket struct {
	Machine string `json:"machine"`

	// Key names the work tree's copy there. It is the same for all of the tree's runs.
	Key string `json:"key"`

	// Token names one run.
	Token string `json:"token"`
}

// NewTicket returns the ticket for a new run on a machine.
func NewTicket(p project.Project, machine string) (Ticket, error) {
	key, err := treeKey(p)
	if err != nil {
		return Ticket{}, err
	}
	return Ticket{Machine: machine, Key: key, Token: rand.Text()}, nil
}

// treeKey returns the random name under which other machines keep a work tree, and makes one up the first time.
func treeKey(p project.Project) (string, error) {
	const keyLength = 12
	path := filepath.Join(filepath.Dir(p.ForMachine().Home()), "key-"+p.TreeID())

	stored, err := os.ReadFile(path)
	if len(stored) > 0 {
		return string(stored), err
	}

	key := rand.Text()[:keyLength]
	if err := store.Write(path, []byte(key), 0o600); err != nil {
		return "", err
	}
	return key, nil
}

// Encode returns the content of TicketFile.
func (t Ticket) Encode() []byte {
	data, _ := store.EncodeJSON(formatVersion, t) // A struct of strings always encodes.
	return data
}

func (d *Draft) machineDir() string { return filepath.Join(d.dir(), machineDirName) }

// MachineDir readies the folder for the files of a run on a machine, and returns it.
func (d *Draft) MachineDir() (string, error) {
	dir := d.machineDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if err := store.Remove(filepath.Join(dir, UntouchedFile)); err != nil {
		return "", err
	}
	return dir, nil
}

// Ticket returns the draft's ticket, or the zero value if all of its work is here.
func (d *Draft) Ticket() (Ticket, error) {
	return loadTicket(filepath.Join(d.machineDir(), TicketFile))
}

// loadTicket is store.Load for a file in whose place a box could put a link, a pipe or something huge.
func loadTicket(path string) (Ticket, error) {
	const maxTicket = 64 << 10
	dir := hostfs.Tree{}.Canonical(filepath.Dir(path))
	path = filepath.Join(dir, filepath.Base(path))

	data, err := store.Read(hostfs.OpenCanonical, path, maxTicket)
	if errors.Is(err, fs.ErrNotExist) {
		return Ticket{}, nil
	}
	if err != nil {
		return Ticket{}, err
	}

	ticket, err := store.DecodeJSON[Ticket](formatVersion, data)
	if err != nil {
		return ticket, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return ticket, nil
}

// Untouched reports that the last run on a machine has brought nothing back.
func (d *Draft) Untouched() bool {
	return hostfs.Tree{}.Exists(filepath.Join(d.machineDir(), UntouchedFile))
}

// CheckWhole returns an error for a draft whose work is, or may be, still on a machine.
func (d *Draft) CheckWhole() error {
	ticket, err := d.Ticket()
	if err != nil {
		return err
	}
	if ticket.Machine == "" {
		return nil
	}

	err = fmt.Errorf("the work of draft %s is still on %s", d.Name, ticket.Machine)
	return ui.WithHint(err, "`boxenv draft diff "+d.Name+"` fetches it")
}

// Pending returns the tokens of all of a project's tickets, so that a machine keeps the work of those runs.
func Pending(p project.Project) ([]string, error) {
	var tokens []string
	var errs []error

	pattern := filepath.Join("*", "*", machineDirName, TicketFile)
	for _, path := range (hostfs.Tree{}).Glob(In(p.State()), pattern) {
		ticket, err := loadTicket(path)
		tokens = append(tokens, ticket.Token)
		errs = append(errs, err)
	}
	return tokens, errors.Join(errs...)
}

func (d *Draft) gVisorMark() string { return filepath.Join(d.dir(), "gvisor") }

// NeedGVisor is called before a run under gVisor. What that run leaves in .git could be run wherever git reads the
// draft, so from then on git has to read it under gVisor too.
func (d *Draft) NeedGVisor() error { return store.Write(d.gVisorMark(), nil, 0o600) }

// NeedsGVisor reports whether NeedGVisor has ever been called for the draft.
func (d *Draft) NeedsGVisor() bool { return hostfs.Tree{}.Exists(d.gVisorMark()) }
