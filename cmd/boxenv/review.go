package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/workspace/guard"
	"boxenv/internal/workspace/journal"
)

func reviewCommand() *cobra.Command {
	var yes, reject bool
	var id string
	cmd := &cobra.Command{
		Use:   "review [PATH...]",
		Short: "Decide on the files that the guard holds",
		Long: `Show each file that the guard took out of the project, and ask whether to put it
back. A rejected file stays in the quarantine folder; nothing is deleted.`,
		RunE: func(_ *cobra.Command, paths []string) error { return review(paths, id, yes, reject) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "put them back without asking")
	cmd.Flags().BoolVar(&reject, "reject", false, "leave them in quarantine without asking")
	cmd.Flags().StringVar(&id, "id", "", "only the held file with this ID")
	_ = cmd.Flags().MarkHidden("id") // A path may be held more than once, and the page of `watch` means one of them.
	cmd.MarkFlagsMutuallyExclusive("yes", "reject")
	return cmd
}

func review(paths []string, id string, yes, reject bool) error {
	h, err := openLoosely()
	if err != nil {
		return err
	}
	quarantine := journal.Quarantine(h.Project)
	held, err := quarantine.Items(time.Time{})
	if err != nil {
		return err
	}
	for i, path := range paths {
		if !filepath.IsAbs(path) {
			paths[i] = filepath.Join(h.Host.Dir, path)
		}
	}
	if held = slices.DeleteFunc(held, func(item guard.Item) bool {
		return len(paths) > 0 && !hostfs.WithinAny(item.Path, paths) || id != "" && item.ID != id
	}); len(held) == 0 {
		say("nothing is held")
		return nil
	}
	patch := h.patcher()
	for _, item := range held {
		patch.line("1", h.relative(item.Path)+": "+item.Reason+" ("+item.Time.Format("Jan 2 15:04")+")")
		showHeld(patch, quarantine, item)
		key := byte('s')
		switch {
		case yes:
			key = 'p'
		case reject:
			key = 'r'
		case interactive():
			if key, err = keypress("[s] skip (Enter)  [p] put it back  [r] reject", "spr"); err != nil {
				return err
			}
		}
		if err := h.decide(quarantine, item, key); err != nil {
			return err
		}
	}
	if !yes && !reject && !interactive() {
		hint("`boxenv review --yes PATH` puts a file back, and `boxenv review --reject PATH` leaves it out")
	}
	return nil
}

func showHeld(patch patcher, quarantine guard.Quarantine, item guard.Item) {
	content := quarantine.Content(item)
	info, err := os.Lstat(content)
	switch target, _ := os.Readlink(content); {
	case err == nil && info.IsDir():
		out("(a folder, kept at " + content + ")")
	case target != "":
		out("(a link to " + target + ")")
	default:
		// Unlike a diff, a review has to show a .env file: it is what would run.
		patch.file("", onDisk(item.Top, strings.TrimPrefix(item.Path, item.Top+"/")), onDisk(quarantine.Dir, filepath.Base(content)))
	}
}

func (h here) decide(quarantine guard.Quarantine, item guard.Item, key byte) error {
	switch key {
	case 'p':
		if err := quarantine.Release(item); err != nil {
			return errors.Join(errors.New("cannot put back "+h.relative(item.Path)), err)
		}
		say("put back " + h.relative(item.Path))
	case 'r':
		if err := quarantine.Leave(item); err != nil {
			return err
		}
		say("left " + h.relative(item.Path) + " in " + quarantine.Content(item))
	}
	return nil
}
