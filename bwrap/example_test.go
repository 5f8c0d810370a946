package bwrap_test

import (
	"fmt"
	"log"
	"os/exec"

	"boxenv/bwrap"
)

// This runs a shell on a read-only view of the host, with /home hidden and no network.
func ExampleCommand() {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		log.Fatal(err)
	}

	const script = `
		echo "process $$ on $(uname -n)"
		echo "/home has $(ls -A /home | wc -l) entries"
		test -w /tmp || echo "/tmp is read-only"`

	cmd, err := bwrap.Command(program, bwrap.Spec{
		Mounts: []bwrap.Mount{
			{Kind: bwrap.ReadOnly, Path: "/", Source: "/"},
			{Kind: bwrap.EmptyDir, Path: "/home"},
			{Kind: bwrap.Proc, Path: "/proc"},
			{Kind: bwrap.Dev, Path: "/dev"},
		},
		Hostname: "sandbox",
		Command:  []string{"/bin/sh", "-c", script},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer cmd.Close()

	out, err := cmd.CombinedOutput()
	if err != nil {
		fmt.Println(&bwrap.SetupError{Output: string(out)})
		return
	}
	fmt.Print(string(out))

	// Output:
	// process 1 on sandbox
	// /home has 0 entries
	// /tmp is read-only
}
