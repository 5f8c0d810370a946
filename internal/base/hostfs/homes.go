package hostfs

import (
	"os"
	"os/user"
)

// Homes says where users' home folders are. The zero value knows of none.
type Homes struct {
	// Own is the value of HOME.
	Own string
	// Lookup, if it is not nil, returns the home of the account with a name, or "" if there is none.
	Lookup func(name string) string
}

// RealHomes returns the homes of this machine. The user database is read only when a name is looked up.
func RealHomes() Homes { return Homes{Own: os.Getenv("HOME"), Lookup: lookUpHome} }

func lookUpHome(name string) string {
	account, err := user.Lookup(name)
	if err != nil {
		return ""
	}
	return account.HomeDir
}

// Of returns the home that ~name stands for, or "" if it is not known. The empty name is the user's own.
func (h Homes) Of(name string) string {
	if name == "" {
		return h.Own
	}
	if h.Lookup == nil {
		return ""
	}
	return h.Lookup(name)
}
