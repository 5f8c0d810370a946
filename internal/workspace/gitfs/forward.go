package gitfs

import (
	"os"

	"boxenv/internal/workspace/gitfs/gitrules"
)

// Device is what a FUSE mount is made with.
const Device = "/dev/fuse"

// Unavailable returns why this machine cannot have the filter, or nil.
func Unavailable() error {
	device, err := os.OpenFile(Device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return device.Close()
}

type class = gitrules.Class

const (
	hidden  = gitrules.Hidden
	fixed   = gitrules.Fixed
	free    = gitrules.Free
	inert   = gitrules.Inert
	folder  = gitrules.Folder
	lock    = gitrules.Lock
	config  = gitrules.Config
	index   = gitrules.Index
	shared  = gitrules.SharedIndex
	todo    = gitrules.Todo
	pointer = gitrules.Pointer
	program = gitrules.Program
)
