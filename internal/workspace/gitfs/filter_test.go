package gitfs

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hanwen/go-fuse/v2/fuse"

	"boxenv/internal/base/testkit"
)

const (
	usersHook = "#!/bin/sh\necho from the user\n"
	boxHook   = "#!/bin/sh\necho from the box\n"

	onMain  = "ref: refs/heads/main\n"
	onTopic = "ref: refs/heads/topic\n"
)

func wantError(t *testing.T, action string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s returned %v, want %v", action, got, want)
	}
}

func TestABranchReachesTheHostAtOnce(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()
	commit := host.git("rev-parse", "HEAD")

	testkit.Must(t, box.mkdir("refs/heads/fix"))
	testkit.Must(t, box.replace("refs/heads/fix/typo", commit+"\n"))
	testkit.Must(t, box.replace("HEAD", "ref: refs/heads/fix/typo\n"))
	if got := host.git("branch", "--show-current"); got != "fix/typo" {
		t.Errorf("the host is on the branch %q", got)
	}
	wantError(t, "removing a folder with a branch in it", box.rmdir("refs/heads/fix"), syscall.ENOTEMPTY)

	testkit.Must(t, box.write("HEAD", onMain))
	testkit.Must(t, box.remove("refs/heads/fix/typo"))
	testkit.Must(t, box.rmdir("refs/heads/fix"))
	host.want("HEAD", onMain)
	host.want("refs/heads/fix", noFile)
	host.wantLeftovers()
}

func TestWhatGitCouldRunStaysAside(t *testing.T) {
	for name, content := range map[string]string{
		"hooks/pre-commit":        boxHook,
		"hooks/pre-push":          boxHook,
		"HEAD":                    "neither a ref nor a commit\n",
		"commondir":               "../elsewhere\n",
		"objects/info/alternates": "/elsewhere/objects\n",
	} {
		t.Run(name, func(t *testing.T) {
			host := newHostRepo(t)
			host.write("hooks/pre-commit", usersHook)
			box := host.launch()
			before := host.read(name)

			testkit.Must(t, box.write(name, content))

			box.want(name, content)
			box.filter.Close()
			host.want(name, before)
			host.wantLeftovers(name)
		})
	}
}

func TestAHookCannotBeBroughtInByAnotherName(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()
	testkit.Must(t, box.write("notes.txt", boxHook))
	host.want("notes.txt", boxHook)

	wantError(t, "a hard link to a hook", box.link("notes.txt", "hooks/pre-push"), syscall.EPERM)
	wantError(t, "a hard link from the config", box.link("config", "config.txt"), syscall.EPERM)
	wantError(t, "a link among the refs", box.symlink("../../config", "refs/heads/link"), syscall.EPERM)
	wantError(t, "renaming a folder", box.rename("refs/tags", "hooks/tags"), syscall.EXDEV)
	testkit.Must(t, box.link("notes.txt", "copy.txt"))
	testkit.Must(t, box.symlink("../notes.txt", "hooks/pre-push"))
	testkit.Must(t, box.rename("copy.txt", "hooks/pre-commit"))

	box.want("hooks/pre-commit", boxHook)
	host.want("hooks/pre-commit", noFile)
	host.want("hooks/pre-push", noFile)
	host.wantLeftovers("hooks/pre-commit", "hooks/pre-push")
}

func TestTheRepositoryCannotBeTakenApart(t *testing.T) {
	host := newHostRepo(t)
	host.write("hooks/pre-commit", usersHook)
	box := host.launch()

	for _, name := range []string{"HEAD", "config", "hooks/pre-commit"} {
		before := host.read(name)
		wantError(t, "removing "+name, box.remove(name), syscall.EPERM)
		wantError(t, "renaming "+name, box.rename(name, "gone.txt"), syscall.EPERM)
		host.want(name, before)
	}

	testkit.Must(t, box.chmod("refs", 0))
	info, err := os.Stat(host.path("refs"))
	testkit.Must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("refs has the mode %v, and should stay open to its owner", info.Mode())
	}
}

func TestFixedAndHiddenFiles(t *testing.T) {
	host := newHostRepo(t)
	host.write("fixed.txt", "fixed")
	host.write("hidden.txt", "a secret")
	box := host.launch()
	box.filter.Fixed = append(box.filter.Fixed, host.path("fixed.txt"))
	box.filter.Hidden = append(box.filter.Hidden, host.path("hidden.txt"))
	testkit.Must(t, box.write("other.txt", "other"))

	box.want("fixed.txt", "fixed")
	box.want("hidden.txt", "")
	for _, name := range []string{"fixed.txt", "hidden.txt"} {
		wantError(t, "writing "+name, box.write(name, "changed"), syscall.EROFS)
		wantError(t, "removing "+name, box.remove(name), syscall.EROFS)
		wantError(t, "renaming "+name, box.rename(name, "other.txt"), syscall.EROFS)
		wantError(t, "replacing "+name, box.rename("other.txt", name), syscall.EROFS)
	}
	host.want("fixed.txt", "fixed")
	host.want("hidden.txt", "a secret")
}

func TestAConfigPassesSettingBySetting(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()

	const added = "[pull]\n\trebase = true\n[alias]\n\tst = !./from-the-box\n"
	testkit.Must(t, box.replace("config", box.read("config")+added))
	host.git("config", "color.ui", "never")

	seen := box.read("config")
	if !strings.Contains(seen, "from-the-box") || !strings.Contains(seen, "never") {
		t.Errorf("the box should see its own setting and the host's later one:\n%s", seen)
	}
	box.filter.Close()
	settings := host.git("config", "--local", "--list")
	if !strings.Contains(settings, "pull.rebase=true") || !strings.Contains(settings, "color.ui=never") {
		t.Errorf("the host has lost a harmless setting:\n%s", settings)
	}
	if strings.Contains(settings, "from-the-box") {
		t.Errorf("the host has the box's command:\n%s", settings)
	}
	host.wantLeftovers("config")
}

func TestARebaseGetsNoNewCommand(t *testing.T) {
	const list, steps = "rebase-merge/git-rebase-todo", "pick 1234567 Begin\n"
	host := newHostRepo(t)
	box := host.launch()
	testkit.Must(t, box.mkdir("rebase-merge"))

	testkit.Must(t, box.replace(list, steps))
	host.want(list, steps)

	testkit.Must(t, box.replace(list, steps+"exec ./from-the-box\n"))
	host.want(list, noFile)
	host.wantLeftovers(list)
}

// indexWithLink returns the index that a box's git would write after adding a repository of its own.
func indexWithLink(host *hostRepo) string {
	before := host.read("index")
	host.git("update-index", "--add", "--cacheinfo", "160000,"+host.git("rev-parse", "HEAD")+",library")
	after := host.read("index")
	host.write("index", before)
	return after
}

func TestTheHostsGitStaysOutOfAnAddedRepositoryUntilTheMarksAreCleared(t *testing.T) {
	host := newHostRepo(t)
	written := indexWithLink(host)
	box := host.launch()

	testkit.Must(t, box.replace("index", written))

	// Git lists an entry that it does not enter with a small letter.
	if got := host.git("ls-files", "-v", "library"); got != "h library" {
		t.Errorf("during the run, git lists %q", got)
	}
	box.want("index", written)

	box.filter.Close()
	testkit.Must(t, host.marks().Clear(host.program))
	if got := host.git("ls-files", "-v", "library"); got != "H library" {
		t.Errorf("after the run, git lists %q", got)
	}
}

func TestAnIndexThatCannotPassIsAnError(t *testing.T) {
	host := newHostRepo(t)
	before, withLink := host.read("index"), indexWithLink(host)
	box := host.launch()
	testkit.Must(t, os.Mkdir(string(host.marks()), 0o700)) // With a folder in the way, no mark can be recorded.

	for name, content := range map[string]string{"a damaged index": "damaged", "a link without its mark": withLink} {
		wantError(t, name, box.replace("index", content), syscall.EPERM)
		host.want("index", before)
		host.want("index.lock", noFile)
		box.want("index", before)
	}
}

func TestTheBoxAndTheHostTakeTurns(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()

	host.write("config.lock", "the host's next config")
	wantError(t, "writing the host's lock", box.write("config.lock", "the box's"), syscall.EEXIST)
	wantError(t, "removing the host's lock", box.remove("config.lock"), syscall.EPERM)

	testkit.Must(t, box.write("HEAD.lock", onTopic))
	host.want("HEAD.lock", "")

	box.filter.Close()
	host.want("HEAD.lock", noFile)
	host.want("config.lock", "the host's next config")
	wantError(t, "a write after the end", box.write("HEAD", onTopic), syscall.ENOTCONN)
	host.want("HEAD", onMain)
	host.wantLeftovers()
}

func TestALockThatTheHostHasTakenOverReplacesNothing(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()
	testkit.Must(t, box.write("HEAD.lock", onTopic))
	testkit.Must(t, os.Remove(host.path("HEAD.lock")))
	host.write("HEAD.lock", "half of the host's")

	wantError(t, "the rename", box.rename("HEAD.lock", "HEAD"), syscall.ENOENT)

	host.want("HEAD", onMain)
	host.want("HEAD.lock", "half of the host's")
}

func TestAFullDiskLeavesTheHostsFileWhole(t *testing.T) {
	if testkit.RanInChild(t) {
		return
	}
	for _, test := range []struct{ from, to string }{{"HEAD.lock", "HEAD"}, {"unknown-name", "description"}} {
		t.Run(test.to, func(t *testing.T) {
			host := newHostRepo(t)
			host.write("description", "the user's description\n")
			box := host.launch()
			before := host.read(test.to)
			testkit.Must(t, box.write(test.from, onTopic))

			err := testkit.OnFullDisk(t, 8, func() error { return box.rename(test.from, test.to) })

			wantError(t, "the rename", err, syscall.EFBIG)
			host.want(test.to, before)
			host.want(test.from, noFile)
		})
	}
}

func TestNothingReachesTheHostIfNothingCanBeKeptAside(t *testing.T) {
	host := newHostRepo(t)
	box := host.launch()
	testkit.Must(t, os.WriteFile(string(host.aside()), nil, 0o600)) // A file is in the place of the folder.

	for _, name := range []string{"hooks/pre-commit", "HEAD", "HEAD.lock"} {
		before := host.read(name)
		wantError(t, "writing "+name, box.write(name, onTopic), syscall.ENOTDIR)
		host.want(name, before)
	}
}

func TestTheKernelKeepsAnIndexCachedOnlyIfTheHostGotItAsWritten(t *testing.T) {
	for option, wantCached := range map[string]bool{"--no-split-index": true, "--split-index": false} {
		host := newHostRepo(t)
		host.git("update-index", option)
		written := host.read("index")
		box := host.launch()

		testkit.Must(t, box.replace("index", written))

		if isAsWritten := host.read("index") == written; isAsWritten != wantCached {
			t.Fatalf("%s: that the host has the index as written is %v", option, isAsWritten)
		}
		var out fuse.OpenOut
		testkit.Must(t, asError(box.raw.Open(nil, &fuse.OpenIn{InHeader: box.existing("index")}, &out)))
		if isCached := out.OpenFlags&fuse.FOPEN_KEEP_CACHE != 0; isCached != wantCached {
			t.Errorf("%s: that the kernel keeps its cache is %v", option, isCached)
		}
	}
}
