package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"boxenv/internal/e2e/mockapi"
)

var (
	benchRows = flag.String("rows", "", "the rows of testdata/bench.sh to measure, or all")
	stress    = flag.Bool("stress", false, "run testdata/stress.sh and growth.sh")
	slow      = flag.Bool("slow", false, "also run the scenarios that boot a virtual machine")
)

// TestBench is run by `make bench`. It judges nothing.
func TestBench(t *testing.T) {
	if *benchRows == "" {
		t.Skip("run by `make bench`")
	}
	once(t)
	live(t, "bench.sh "+*benchRows)
}

// TestStress is run by `make stress`.
func TestStress(t *testing.T) {
	if !*stress {
		t.Skip("run by `make stress`")
	}
	once(t)
	unprivileged(t)
	needAccount(t)
	for _, name := range []string{"stress", "growth"} {
		t.Run(name, func(t *testing.T) { live(t, name+".sh") })
	}
}

// live loads a script of testdata's. Its output shows as it comes, and the end of its errors if it fails.
func live(t *testing.T, script string) {
	t.Helper()
	cmd := prepare(t, makeProject+"KIT="+kit+"; exec 2>~/errors; . $KIT/testdata/"+script)
	cmd.Stdout = os.Stdout
	if err := cmd.Run(); err != nil {
		said, _ := os.ReadFile(cmd.Dir + "/errors")
		t.Fatalf("%v: %s", err, said[max(0, len(said)-2000):])
	}
}

// race ROUNDS COMMAND... runs the commands in turn, and prints each one's median in milliseconds.
// A command is a folder and words. If its last word is START, the clock stops when it prints that.
// With the first word CHANGE, a commit is made and pushed there before the clock starts; with WRITE, 300 MB are
// written.
func race() {
	rounds, err := strconv.Atoi(os.Args[1])
	check(err)
	times := make([][]time.Duration, len(os.Args)-2)
	// A command is slower after some others than after the rest, so each round has its own order.
	order := rand.New(rand.NewPCG(1, 1)).Perm
	for round := -min(2, rounds/2); round < rounds; round++ {
		for _, i := range order(len(times)) {
			time.Sleep(10 * time.Millisecond) // The kernel is still clearing away the last one's namespaces.
			if took := timeOnce(strings.Fields(os.Args[2+i])); round >= 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	var medians []string
	for _, all := range times {
		slices.Sort(all)
		medians = append(medians, fmt.Sprintf("%.1f", all[rounds/2].Seconds()*1000))
	}
	fmt.Println(strings.Join(medians, " "))
}

func timeOnce(words []string) (took time.Duration) {
	if script, first := map[string]string{
		"CHANGE": "echo $$ >>src/0/1.txt; git commit -qam More; git push -q",
		"WRITE":  "rm -f ~/bulk; sync; head -c 300M /dev/zero >~/bulk",
	}[words[0]]; first {
		words = words[1:]
		check(exec.Command("sh", "-ec", `cd "$0"; `+script, words[0]).Run())
		time.Sleep(20 * time.Millisecond)
	}
	var stderr strings.Builder
	cmd := exec.Command(words[1], words[2:]...)
	cmd.Dir, cmd.Stderr = words[0], &stderr
	stdout := must(cmd.StdoutPipe())
	start := time.Now()
	check(cmd.Start())
	if words[len(words)-1] == "START" {
		_, _ = bufio.NewReader(stdout).ReadString('\n')
		took = time.Since(start)
	}
	_, _ = io.Copy(io.Discard, stdout)
	if err := cmd.Wait(); err != nil {
		check(fmt.Errorf("%v: %w: %s", words, err, &stderr))
	}
	if took == 0 {
		took = time.Since(start)
	}
	return took
}

// cost COMMAND... prints the milliseconds that it took, and the MB of its largest process.
func cost() {
	cmd, start := exec.Command(os.Args[1], os.Args[2:]...), time.Now()
	cmd.Stderr = os.Stderr
	check(cmd.Run())
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	fmt.Println(time.Since(start).Milliseconds(), usage.Maxrss*1024/1e6)
}

// mockProvider FILE COMMAND has an agent run a command. It writes its CA to the file, and prints its address.
func mockProvider() {
	server := must(mockapi.Start(&mockapi.Provider{Command: os.Args[2], Log: io.Discard}))
	check(os.WriteFile(os.Args[1], server.CA, 0o644))
	fmt.Println(server.URL)
	time.Sleep(time.Hour)
}
