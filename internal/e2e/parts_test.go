package e2e

import (
	"flag"
	"fmt"
	"os"
	"strings"
)

var part = flag.String("part", "", "quick or slow, to run only that part of the tests; see testdata/slow.txt")

// ofEveryBubblewrap is what the quick part runs again for each further version.
const ofEveryBubblewrap = "TestScripts/^(canaries|controls|kernel|system|signals|freeze|net_modes|" +
	"gate_dirty|git_everyday|guard_host|caches_more|drafts|sealed)$" +
	"|TestANestedNamespaceExposesNothing|TestInnerBoxes"

// selection returns the flags that make a pass run the chosen part. A repeat is one with a further bubblewrap.
func selection(repeat bool) ([]string, error) {
	list, err := os.ReadFile(kit + "/testdata/slow.txt")
	var patterns []string
	for line := range strings.Lines(string(list)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			patterns = append(patterns, line)
		}
	}
	switch slowOnes := strings.Join(patterns, "|"); {
	case *part == "":
		return nil, err
	case *part == "quick" && repeat:
		return []string{"-test.run", ofEveryBubblewrap}, err
	case *part == "quick":
		return []string{"-test.skip", slowOnes}, err
	case *part == "slow" && repeat:
		return []string{"-test.skip", ofEveryBubblewrap}, err
	case *part == "slow":
		return []string{"-test.run", slowOnes}, err
	}
	return nil, fmt.Errorf("there is no part called %s", *part)
}
