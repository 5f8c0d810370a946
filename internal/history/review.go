package history

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/text"
	"boxenv/internal/base/ui"
	"boxenv/internal/project"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// ReviewRequest picks held files. With neither Yes nor Reject, the user is asked about each.
type ReviewRequest struct {
	// Paths limits the review to what was taken from these files and folders, as the user has typed them.
	Paths []string
	// ID limits the review to one item, since a path may be held more than once.
	ID string
	// Yes puts each item back.
	Yes bool
	// Reject leaves each item in quarantine for good.
	Reject bool
}

// These are the keys with which the user decides on a held file.
const (
	skip    = 's'
	putBack = 'p'
	reject  = 'r'
)

// maxHeldFiles is how many files of a held folder are shown.
const maxHeldFiles = 100

// Review shows what the guard holds, and puts back what the user wants.
func (h History) Review(request ReviewRequest) error {
	quarantine := journal.Quarantine(h.Project)
	all, err := quarantine.Items(time.Time{})
	if err != nil {
		return err
	}
	for _, note := range quarantine.Strays() {
		h.Say(note)
	}

	held := h.pickHeld(all, request)
	if len(held) == 0 {
		h.Say("nothing is held")
		return nil
	}

	printer := h.printer()
	for _, item := range held {
		h.Show(ui.Title, h.Session.Name(item.Path)+": "+item.Reason+" ("+item.Time.Format(timeLayout)+")")
		showHeld(printer, quarantine, item)

		choice, err := h.chooseFor(item, request)
		if err != nil {
			return err
		}
		if err := h.carryOutChoice(quarantine, item, choice); err != nil {
			return err
		}
	}

	if !request.Yes && !request.Reject && !h.Attended() {
		h.Hint("`boxenv review --yes PATH` puts a file back, and `boxenv review --reject PATH` leaves it out")
	}
	return nil
}

// pickHeld returns the items that a request is about.
func (h History) pickHeld(all []guard.Item, request ReviewRequest) []guard.Item {
	var paths []string
	for _, path := range request.Paths {
		paths = append(paths, h.absolute(path))
	}

	var picked []guard.Item
	for _, item := range all {
		if len(paths) > 0 && !hostfs.WithinAny(item.Path, paths) {
			continue
		}
		if request.ID != "" && item.ID != request.ID {
			continue
		}
		picked = append(picked, item)
	}
	return picked
}

// chooseFor returns what is to happen to an item that has just been shown: skip, putBack or reject.
func (h History) chooseFor(item guard.Item, request ReviewRequest) (byte, error) {
	if !request.Yes && !request.Reject {
		if !h.Attended() {
			return skip, nil
		}
		return h.Ask("[s] skip (Enter)  [p] put it back  [r] reject", string([]byte{skip, putBack, reject}))
	}

	// The user has seen how the item differs from the project's file, so their agreement ends when that file changes.
	state := fmt.Sprint(item.ID, request.Yes, hostfs.StampOf(item.Path))
	if _, err := h.offer(state); err != nil {
		return skip, err
	}
	if request.Yes {
		return putBack, nil
	}
	return reject, nil
}

func (h History) carryOutChoice(quarantine guard.Quarantine, item guard.Item, choice byte) error {
	name := h.Session.Name(item.Path)
	switch choice {
	case putBack:
		if err := journal.Accept(h.folderOf(item), h.Policy.Profiles.Sites, item); err != nil {
			return errors.Join(errors.New("cannot put back "+name), err)
		}
		h.Say("put back " + name)
	case reject:
		if err := quarantine.Leave(item); err != nil {
			return err
		}
		h.Say("left " + name + " in " + quarantine.Content(item))
	}
	return nil
}

// folderOf returns the work tree or second folder from which an item was taken.
func (h History) folderOf(item guard.Item) project.Project {
	if slices.Contains(h.Project.Trees(), item.Top) {
		return h.Project
	}

	folder := h.Project.Folder(item.Top)
	common := h.Project.Git.Common
	if common == "" {
		return folder
	}
	if folder.Git.Common == common || hostfs.Within(item.Top, common) {
		folder.Owner = "" // This is another work tree of the project's repository, and no second folder.
	}
	return folder
}

// showHeld prints a held folder, link or file. A file is shown as a diff from what the project has in its place.
func showHeld(printer patch.Printer, quarantine guard.Quarantine, item guard.Item) {
	content := quarantine.Content(item)
	if info, err := os.Lstat(content); err == nil && info.IsDir() {
		printer.Print("(a folder, kept at " + content + ")")
		showHeldFolder(printer, content)
		return
	}
	if target, err := os.Readlink(content); err == nil {
		printer.Print("(a link to " + target + ")")
		return
	}

	name := filepath.Base(item.Path)
	if name == "config" || name == "config.worktree" { // A URL in git's config may have a password in it.
		printer = printer.WithoutPasswords()
	}
	// The printer withholds the content of an env file by its path, so it is given none. A review has to show that
	// content, because it is what would run.
	current := patch.OnDisk(item.Top, item.Path)
	held := patch.OnDisk(quarantine.Dir, filepath.Base(content))
	printer.File("", current, held)
}

// showHeldFolder prints the first files of a held folder, each as a new file.
func showHeldFolder(printer patch.Printer, dir string) {
	var paths []string
	// The walk has no error to return, since this function reports each one and goes on.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(dir, path)
		if err != nil {
			printer.Print("(" + name + " cannot be read)")
		} else if !entry.IsDir() {
			paths = append(paths, name)
		}
		return nil
	})

	// The folder may be a repository. Its objects come last, because they say least about what would run.
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(objectFolders(a), objectFolders(b)) })

	nothing := func(io.Writer) error { return nil }
	for _, path := range paths[:min(len(paths), maxHeldFiles)] {
		if target, err := os.Readlink(filepath.Join(dir, path)); err == nil {
			printer.Show(ui.Title, path+" (a link to "+target+")")
			continue
		}
		printer.Show(ui.Title, path)
		printer.File("", nothing, patch.OnDisk(dir, path))
	}
	if more := len(paths) - maxHeldFiles; more > 0 {
		printer.Print("(and " + text.Count(more, "more file") + ")")
	}
}

// objectFolders counts the folders named objects on a relative path.
func objectFolders(path string) int { return strings.Count("/"+path, "/objects/") }
