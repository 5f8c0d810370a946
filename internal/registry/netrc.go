package registry

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// netrcEntry has the fields of one entry, such as "machine", "login" and "password". The default entry has no machine.
type netrcEntry map[string]string

// rewriteNetrc keeps the machines whose logins stay whole. It gives them the keys //HOST/:login and //HOST/:password,
// as npm would. The default entry never stays, since its password is for no one host.
func rewriteNetrc(content string, edit editor) (string, error) {
	entries, err := netrcEntries(netrcWords(content))
	if err != nil {
		return "", err
	}

	var out strings.Builder
	for _, entry := range entries {
		host := entry["machine"]
		if host == "" || entry["password"] == "" {
			continue
		}

		password, keepPassword := edit("//"+host+"/:password", entry["password"])
		login, keepLogin := edit("//"+host+"/:login", cmp.Or(entry["login"], entry["user"]))
		if !keepPassword || !keepLogin {
			continue
		}

		out.WriteString("machine " + host)
		if login != "" {
			out.WriteString(" login " + login)
		}
		out.WriteString(" password " + password + "\n")
	}

	return out.String(), nil
}

// netrcWords returns the words of a file, without its macros. One runs from the word macdef to the next empty line.
func netrcWords(content string) []string {
	var words []string
	inMacro := false

	for line := range strings.Lines(content) {
		if inMacro {
			inMacro = strings.TrimSpace(line) != ""
			continue
		}

		onLine := quotedWords(line)
		if macro := slices.Index(onLine, "macdef"); macro >= 0 {
			onLine = onLine[:macro]
			inMacro = true
		}
		words = append(words, onLine...)
	}

	return words
}

// netrcEntries reads the words as pairs of a field and its value. Only the word default stands alone.
func netrcEntries(words []string) ([]netrcEntry, error) {
	var entries []netrcEntry

	for len(words) > 0 {
		field := words[0]
		if field == "machine" || field == "default" {
			entries = append(entries, netrcEntry{})
		}
		if field == "default" {
			words = words[1:]
			continue
		}

		if len(entries) == 0 || len(words) < 2 {
			return nil, errors.New("it is not a valid netrc file")
		}
		entries[len(entries)-1][field] = words[1]
		words = words[2:]
	}

	return entries, nil
}
