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

// This file is what a draft remembers of the walls that it was made behind.

// The files in MachineDir. The box that stands for a machine writes them.
const (
	TicketFile    = "ticket"
	UntouchedFile = "untouched"
)

// Ticket says where a draft's work is, for as long as that has not all come back.
type Ticket struct {
	Machine string `json:"machine"`
	Key     string `json:"key"` // of the work tree there
	Token   string `json:"token"`
}

// NewTicket returns one for a run on a machine.
func NewTicket(p project.Project, machine string) (Ticket, error) {
	path := filepath.Join(filepath.Dir(p.ForMachine().Home()), "key-"+p.TreeID())
	key, err := os.ReadFile(path)
	if len(key) == 0 {
		key = []byte(rand.Text()[:12])
		err = store.Write(path, key, 0o600)
	}
	return Ticket{machine, string(key), rand.Text()}, err
}

// Encode returns the content of TicketFile.
func (t Ticket) Encode() []byte {
	data, _ := store.EncodeJSON(formatVersion, t) // Text always encodes.
	return data
}

func (d *Draft) awayDir() string { return filepath.Join(d.dir(), "away") }

// MachineDir readies the folder for a run on a machine.
func (d *Draft) MachineDir() (string, error) {
	if err := os.MkdirAll(d.awayDir(), 0o700); err != nil {
		return "", err
	}
	return d.awayDir(), store.Remove(filepath.Join(d.awayDir(), UntouchedFile))
}

// Ticket returns the zero value for a draft that is whole.
func (d *Draft) Ticket() (Ticket, error) {
	return loadTicket(filepath.Join(d.awayDir(), TicketFile))
}

const maxTicket = 64 << 10

// loadTicket is store.Load for a file in whose place a box could put a link, a pipe or something huge.
func loadTicket(path string) (Ticket, error) {
	path = filepath.Join(hostfs.Tree{}.Canonical(filepath.Dir(path)), filepath.Base(path))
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
	return hostfs.Tree{}.Exists(filepath.Join(d.awayDir(), UntouchedFile))
}

// CheckWhole returns an error for a draft whose work is still on a machine.
func (d *Draft) CheckWhole() error {
	t, err := d.Ticket()
	if err == nil && t.Machine != "" {
		err = ui.WithHint(fmt.Errorf("the work of draft %s is still on %s", d.Name, t.Machine), "`boxenv draft diff "+d.Name+"` fetches it")
	}
	return err
}

// Pending returns the tokens of all of a project's tickets.
func Pending(p project.Project) (tokens []string, failures error) {
	for _, path := range (hostfs.Tree{}).Glob(In(p.State()), "*/*/away/"+TicketFile) {
		t, err := loadTicket(path)
		if tokens = append(tokens, t.Token); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return tokens, failures
}

func (d *Draft) gVisorMark() string { return filepath.Join(d.dir(), "gvisor") }

// NeedGVisor comes before a run under gVisor. What that leaves in .git could run wherever git reads the draft.
func (d *Draft) NeedGVisor() error { return store.Write(d.gVisorMark(), nil, 0o600) }

// NeedsGVisor reports a draft in which such a run has been.
func (d *Draft) NeedsGVisor() bool { return hostfs.Tree{}.Exists(d.gVisorMark()) }
