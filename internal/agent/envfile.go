package agent

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"boxenv/internal/base/dotenv"
	"boxenv/internal/base/plain"
	"boxenv/internal/base/text"
)

// EnvFile is the env file that an agent loads from its own folder, without the values that could be secrets.
type EnvFile struct {
	// Name is the file's path, as the user would write it.
	Name string
	// Plain has the variables whose values are evidently harmless.
	Plain map[string]string
	// Secret names the other variables, in order.
	Secret []string
}

// ReadEnvFile returns the agent's env file. That is empty if there is none, or if a box sees the file itself.
func (s *Setup) ReadEnvFile() EnvFile {
	path := filepath.Join(s.Folder.OnHost, s.Profile.EnvFile)
	canonical := s.Box.Copyable(path)
	if canonical == "" || s.Folder.Shared {
		return EnvFile{}
	}

	// With the one extra byte, the parser can tell a file that is too large.
	content := s.Host.head(canonical, text.MaxFile+1)
	file := EnvFile{Name: s.Box.PathRule(path), Plain: map[string]string{}}
	values, _, err := dotenv.Parse(bytes.NewReader(content))
	if err != nil {
		s.Box.Say(Finding{
			Fact: fmt.Sprintf("%s gets nothing from %s: %v", s.Profile.Name, file.Name, err),
			Fix:  "repair that file",
		})
	}

	for _, name := range slices.Sorted(maps.Keys(values)) {
		if plain.Is(name, values[name]) {
			file.Plain[name] = values[name]
		} else {
			file.Secret = append(file.Secret, name)
		}
	}
	return file
}

// SayWithheld names the variables of the agent's env file that a box does not get.
func (s *Setup) SayWithheld(file EnvFile, withheld []string) {
	if len(withheld) == 0 {
		return
	}
	s.Box.Say(Finding{
		Fact: fmt.Sprintf("%s does not get %s from %s", s.Profile.Name, strings.Join(withheld, ", "), file.Name),
		Fix:  keysFix(withheld...),
	})
}
