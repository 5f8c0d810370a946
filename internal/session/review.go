package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
	"boxenv/internal/workspace/patch"
)

// ReviewRequest picks held files. With neither Yes nor Reject, the user is asked about each.
type ReviewRequest struct {
	Paths       []string
	ID          string
	Yes, Reject bool
}

// Review shows what the guard holds, and puts back what the user wants.
func (s *Session) Review(ctx context.Context, request ReviewRequest) error {
	if err := s.Open(ctx); err != nil {
		return err
	}
	quarantine := journal.Quarantine(s.Project)
	held, err := quarantine.Items(time.Time{})
	if err != nil {
		return err
	}
	for _, note := range quarantine.Strays() {
		s.Say(note)
	}
	var paths []string
	for _, path := range request.Paths {
		paths = append(paths, s.abs(path))
	}
	if held = slices.DeleteFunc(held, func(item guard.Item) bool {
		return len(paths) > 0 && !hostfs.WithinAny(item.Path, paths) || request.ID != "" && item.ID != request.ID
	}); len(held) == 0 {
		s.Say("nothing is held")
		return nil
	}
	printer := s.printer()
	for _, item := range held {
		s.Show(ui.Title, s.Name(item.Path)+": "+item.Reason+" ("+item.Time.Format("Jan 2 15:04")+")")
		showHeld(printer, quarantine, item)
		key := byte('s')
		switch {
		case request.Yes:
			key = 'p'
		case request.Reject:
			key = 'r'
		case s.Attended():
			if key, err = s.Ask("[s] skip (Enter)  [p] put it back  [r] reject", "spr"); err != nil {
				return err
			}
		}
		if err := s.decide(quarantine, item, key); err != nil {
			return err
		}
	}
	if !request.Yes && !request.Reject && !s.Attended() {
		s.Hint("`boxenv review --yes PATH` puts a file back, and `boxenv review --reject PATH` leaves it out")
	}
	return nil
}

func showHeld(p patch.Printer, quarantine guard.Quarantine, item guard.Item) {
	content := quarantine.Content(item)
	info, err := os.Lstat(content)
	switch target, _ := os.Readlink(content); {
	case err == nil && info.IsDir():
		p.Print("(a folder, kept at " + content + ")")
	case target != "":
		p.Print("(a link to " + target + ")")
	default:
		// Unlike a diff, a review has to show a .env file: it is what would run.
		p.File("", patch.OnDisk(item.Top, item.Path), patch.OnDisk(quarantine.Dir, filepath.Base(content)))
	}
}

func (s *Session) decide(quarantine guard.Quarantine, item guard.Item, key byte) error {
	switch key {
	case 'p':
		if err := quarantine.Release(item); err != nil {
			return errors.Join(errors.New("cannot put back "+s.Name(item.Path)), err)
		}
		s.Say("put back " + s.Name(item.Path))
	case 'r':
		if err := quarantine.Leave(item); err != nil {
			return err
		}
		s.Say("left " + s.Name(item.Path) + " in " + quarantine.Content(item))
	}
	return nil
}
