// Package notice is what a run says and logs: its launch line, what it calls the user for while it lasts, and what it
// has left behind. It decides nothing about a box, and is given no key's value but to keep it out of the log.
package notice

import (
	"path/filepath"

	"boxenv/internal/base/hostfs"
	"boxenv/internal/base/ui"
	"boxenv/internal/plan"
	"boxenv/internal/policy"
	"boxenv/keys"
)

// MissingConfig is the warning for a policy whose Missing is set.
const MissingConfig = policy.FileName +
	" is gone, so its rules do not apply; restore it, or accept that with `boxenv allow`"

// Printer speaks to the user about one project.
type Printer struct {
	ui.UI
	plan.Inputs
}

// Name spells a path from the project's root, if it lies in the project or in files.write.
func (p Printer) Name(path string) string {
	inSecondFolder := !hostfs.WithinAny(path, p.Project.Trees()) && hostfs.WithinAny(path, p.Writable())
	if inSecondFolder {
		path, _ = filepath.Rel(p.Project.Root, path) // Rel cannot fail on two absolute paths.
	}
	return p.Project.Relative(path)
}

// Gaps says each gap with its fix. Most are said only the first time in a project.
func (p Printer) Gaps(gaps []plan.Gap) {
	for _, gap := range gaps {
		if gap.Repeat || p.Project.FirstTime(gap.Fact) {
			p.Say(gap.Fact)
			p.Hint(gap.Fix)
		}
	}
}

// OnlyProxy describes a machine whose kernel cannot bring a box's direct connections to boxenv, for the reason err.
func OnlyProxy(err error) plan.Gap {
	return plan.Gap{
		Fact: "a filtered box has no DNS here, and only programs that use the proxy variables reach the network (" +
			err.Error() + ")",
		Fix: "as root, run `modprobe -a nf_tables nft_chain_nat nft_redir`",
	}
}

// StoreName is what a kind of key store is called in a sentence.
func StoreName(kind keys.Kind) string {
	if kind == keys.File {
		return "file store"
	}
	return string(kind)
}
