package session

import (
	"os"

	"boxenv/internal/network/netrule"
	"boxenv/internal/network/redirect"
	"boxenv/internal/plan"
	"boxenv/internal/wall"
)

// OnlyProxy describes a machine whose kernel cannot bring a box's direct connections to boxenv.
func OnlyProxy(err error) plan.Gap {
	return plan.Gap{
		Fact: "a filtered box has no DNS here, and only programs that use the proxy variables reach the network (" + err.Error() + ")",
		Fix:  "as root, run `modprobe -a nf_tables nft_chain_nat nft_redir`",
	}
}

// TryDirect finds that out, in an empty box. Where none can be made, it has nothing to say.
func (s *Session) TryDirect() error {
	var box wall.Box
	empty := s.Empty()
	empty.Net.Mode = netrule.None // An open one is the host's.
	maker, err := s.bubblewrap()
	if err == nil {
		box, err = maker.Make(empty, os.Stderr)
	}
	if err != nil {
		return nil //nolint:nilerr // A run says why.
	}
	defer box.Close()
	if box.Ready() != nil {
		return nil //nolint:nilerr // A run says why.
	}
	return redirect.Namespace(box.Socket).Install()
}
