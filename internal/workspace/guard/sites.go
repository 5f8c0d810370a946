package guard

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/pretty"
)

// siteNames are the files and folders, at any depth, from which editors, agents and hook managers run things.
var siteNames = []string{
	".vscode", ".idea", ".run", ".devcontainer", ".devcontainer.json", "*.code-workspace", ".claude", ".codex", ".mcp.json",
	".husky", ".githooks", ".huskyrc*", ".lefthook*", "lefthook.*ml", "lefthook.json*", "lefthook-local.*", ".pre-commit-config.y*ml",
	".lintstagedrc*", "lint-staged.config.*", "package.json",
}

// reading says which part of a file decides what runs. Without one, all of it does.
type reading struct {
	files   string   // a pattern for the path from its site on; * also matches /
	never   bool     // nothing in it runs
	when    string   // it runs something only if it matches this
	only    []string // of a JSON file, only these keys matter
	besides []string // of a JSON file, these keys do not
}

// The first that matches holds.
var readings = []reading{
	{files: ".claude/worktrees*", never: true},
	{files: ".claude/*.lock", never: true},
	{files: ".claude/settings*.json", besides: []string{
		"$schema", "model", "outputStyle", "language", "effortLevel", "*Enabled", "includeCoAuthoredBy", "attribution.*",
		"permissions.allow", "permissions.deny", "permissions.ask", "permissions.additionalDirectories",
		"enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers",
	}},
	{files: ".claude/*.md", when: "(?m)hooks|mcpServers|!`|^```!"},
	{files: ".codex/*.md", never: true},
	{files: ".vscode/extensions.json", never: true},
	{files: ".vscode/*.code-snippets", never: true},
	{files: ".vscode/settings.json", besides: []string{
		"editor.*", `\[*\].editor.*`, "files.*", "search.*", "explorer.*", "window.*", "workbench.color*", "cSpell.words", "peacock.*",
	}},
	{files: ".vscode/*.json"},
	{files: ".idea/workspace.xml", when: "ProjectStartupTaskManager"},
	{files: ".idea/runConfigurations/*"},
	{files: ".idea/tools/*"},
	{files: ".idea/startup.xml"},
	{files: ".idea/watcherTasks.xml"},
	{files: ".idea/*", never: true}, // The IDE rewrites these all day.
	{files: ".run/*.xml"},
	{files: ".run/*", never: true},
	{files: ".devcontainer/*.md", never: true},
	{files: "package.json", only: []string{"husky.*", "lint-staged.*", "simple-git-hooks.*"}},
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return ok
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
}

// readingOf takes a path from the name of its site on, so that no folder above can pass for another site.
func readingOf(fromSite string) reading {
	for _, r := range readings {
		if matches(r.files, fromSite) {
			return r
		}
	}
	return reading{}
}

// runsAnew reports whether a file would now run something that it did not.
func (r reading) runsAnew(was, now Copy) bool { return r.runs(now) != "" && r.runs(now) != r.runs(was) }

// runs describes what a file would run. It is empty if that is nothing.
func (r reading) runs(c Copy) string {
	switch {
	case c.Mode == absent || r.never:
		return ""
	case !c.isText():
		return fmt.Sprint(c)
	case r.when != "" && !regexp.MustCompile(r.when).Match(c.Data):
		return ""
	}
	if strings.HasSuffix(r.files, ".json") {
		leaves := map[string]string{}
		if flatten(leaves, "", pretty.Spec([]byte(strings.TrimPrefix(string(c.Data), "\uFEFF")))) {
			maps.DeleteFunc(leaves, func(key, _ string) bool {
				return matchesAny(r.besides, key) || r.only != nil && !matchesAny(r.only, key)
			})
			if len(leaves) == 0 {
				return ""
			}
			return fmt.Sprintf("%q", leaves)
		}
		if r.only != nil { // Hook managers read it strictly.
			return ""
		}
	}
	return fmt.Sprint(c.Mode&0o100, string(c.Data))
}

// flatten adds the values in a JSON object under their dotted keys.
func flatten(leaves map[string]string, prefix string, data []byte) bool {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if strings.Count(prefix, ".") > 16 || !flatten(leaves, prefix+key+".", object[key]) {
			leaves[prefix+key] += string(pretty.Ugly(object[key]))
		}
	}
	return true
}
