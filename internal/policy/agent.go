package policy

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Agent is the profile of one coding agent: how its install, settings and login are carried into a box.
// A relative path in it starts at Dir.
type Agent struct {
	// Name is the command that starts the agent.
	Name string `toml:"-"`

	// Dir is its folder, both on the host and in the box.
	Dir string `toml:"dir"`
	// DirVar is the variable that moves that folder.
	DirVar string `toml:"dir_var"`
	// Under reports that DirVar stands in for the ~ in Dir, and not for all of Dir.
	Under bool `toml:"dir_under_var"`

	// System lists its installs and its administrator's policy, which are read-only in every mode.
	System []string `toml:"system"`
	// Copy lists the files that are copied into the box's home when the host's have changed.
	Copy []string `toml:"copy"`
	// Read lists the folders that are mounted read-only.
	Read []string `toml:"read"`
	// RootOnly lists the administrator's files that it follows only if root owns them, which in a box root does not.
	RootOnly []string `toml:"root_only"`

	// Env lists the user's variables that it gets.
	Env []string `toml:"env"`
	// Set has variables to set for it.
	Set map[string]string `toml:"set"`
	// Quick lists the arguments with which it only prints something and exits.
	Quick []string `toml:"quick"`

	// Hosts lists those of its maker, which an allowlist includes while the agent is the box's command.
	Hosts []string `toml:"hosts"`
	// BaseURLVar is the variable that points it at another provider.
	BaseURLVar string `toml:"base_url_var"`

	// BilledKeys lists the keys that pay by use, of which it gets the first that the project has.
	// A project with one of these, or of OtherKeys, gets no login from the host.
	BilledKeys []string `toml:"billed_keys"`
	OtherKeys  []string `toml:"other_keys"`
	// KeyVar is a further variable that gets the billed key.
	KeyVar string `toml:"key_var"`
	// OtherLogins lists the variables that choose a way of logging in which no box has.
	OtherLogins []string `toml:"other_logins"`

	// SharedArgs go on its command line under home = "shared", where its config is the host's and is left alone.
	SharedArgs []string `toml:"shared_args"`
	// SharedKeyArgs are added to those when there is a billed key, and no login file to put it in.
	SharedKeyArgs []string `toml:"shared_key_args"`

	Login     Login      `toml:"login"`
	Documents []Document `toml:"documents"`
	Sessions  Sessions   `toml:"sessions"`

	// Settings lists where its settings come from, weakest first. An entry is a pattern for files, which "./" starts at
	// the project, or else it names flags: "-c --config" take a file, JSON or KEY=VALUE, "--flag ..." takes several of
	// those, and "-p {}.toml" takes a name for the braces.
	Settings []string `toml:"settings"`
	// EnvAt is the table of its settings that sets variables.
	EnvAt string `toml:"env_at"`
	// EnvFile is an env file that it loads.
	EnvFile string `toml:"env_file"`

	Note Note `toml:"note"`
	// Providers lists whom it can call in place of its maker. The first that applies is the one that is paid.
	Providers []Provider `toml:"providers"`
	Switches  Switches   `toml:"switches"`
	Uses      []Use      `toml:"uses"`
}

// IsQuick reports a call such as `claude --version`.
func (a Agent) IsQuick(args []string) bool {
	if len(args) == 0 {
		return false
	}

	return slices.Contains(a.Quick, args[0]) || slices.Contains(a.Quick, args[len(args)-1])
}

// Login describes an agent's login file, which is JSON. The file's fields are named by dotted paths.
type Login struct {
	File string `toml:"file"`
	// Copy lists the fields that go from the host to the box.
	Copy []string `toml:"copy"`
	// Tokens lists the fields that also come back. A login is valid when none of them is empty.
	Tokens []string `toml:"tokens"`
	// Newest is a field with a number or a time that grows with each refresh.
	Newest string `toml:"newest"`
	// Account is a field that tells one account from another.
	Account string `toml:"account"`
	// AccountIn is the Document that has that field, if File does not.
	AccountIn string `toml:"account_in"`
	// Keyring is the agent's setting that reads "keyring" if File is not used, and "auto" if it may not be.
	Keyring string `toml:"keyring"`
	// KeyField is the field that gets the billed key, in a file that exists only in memory.
	KeyField string `toml:"key_field"`
}

// Document describes one of an agent's JSON or TOML settings files. The host's changes to it are merged into the box's
// copy, without the entries of other projects.
type Document struct {
	File string `toml:"file"`
	// BesideDir reports that the file is in the home folder, unless the agent's DirVar is set.
	BesideDir bool `toml:"beside_dir"`
	// Only, if it is set, lists the only texts, lists and tables that are taken from the host.
	Only []string `toml:"only"`
	// Login lists what is taken only along with the host's login, each as PATH or PATH=VALUE.
	Login []string `toml:"login"`
	// ByPath is a table whose keys start with the real path of a file in the agent's folder.
	ByPath string `toml:"by_path"`
	// Set is laid over the box's copy.
	Set Table `toml:"set"`
	// Project is laid over this project's entry in the table "projects".
	Project    Table       `toml:"project"`
	ApproveKey KeyApproval `toml:"approve_key"`
	Servers    ServerTable `toml:"servers"`
}

// KeyApproval describes the list in which an agent notes the keys that the user lets it use.
type KeyApproval struct {
	// Name is the key's variable.
	Name string `toml:"name"`
	// At is the path to the list.
	At []string `toml:"at"`
	// Tail counts the last characters of a key by which the list knows it.
	Tail int `toml:"tail"`
}

// ServerTable describes the table of MCP servers, for an agent that does not pass keys on to them by itself.
type ServerTable struct {
	At string `toml:"at"`
	// List is a server's list of the variables that it gets. Without one, the keys go into the server's table "env".
	List string `toml:"list"`
	// Also lists what that list gets besides keys.
	Also []string `toml:"also"`
	// Prefix is set if "env" can refer only to variables that start with it. Each key then gets a twin that does.
	Prefix string `toml:"prefix"`
}

// Sessions says how an agent files its sessions by the folder in which they ran, so that the project's earlier ones can
// be brought into a box, and can follow a rename. An agent has one of Folders, Marks and Logs.
type Sessions struct {
	// Folders contains a folder for each path, named after it with a dash for all but letters and digits.
	Folders string `toml:"folders"`

	// Marks is a pattern for files that each contain a path, and lie in the folder for that path.
	Marks string `toml:"marks"`
	// Chats is the folder of sessions beside such a file.
	Chats string `toml:"chats"`

	// Logs is a pattern for files of JSON lines, one for each session.
	Logs string `toml:"logs"`
	// Type is the "type" of the lines that say where a session runs. The last of them counts.
	Type string `toml:"type"`
	// Path is the field of such a line that names the folder.
	Path string `toml:"path"`
	// Number is the field that counts the lines.
	Number string `toml:"number"`
	// ID is the field that names the session.
	ID string `toml:"id"`
	// Index is a pattern for the files in which the agent lists its sessions, and which it fills only once.
	Index string `toml:"index"`
	// Also lists the other kinds of line that name the folder.
	Also []SessionLine `toml:"also"`
}

// SessionLine is a kind of line in a session's file.
type SessionLine struct {
	// If picks the lines, as FIELD=VALUE.
	If string `toml:"if"`
	// Paths lists the fields that have a path, or a list of paths.
	Paths []string `toml:"paths"`
}

// Note says how an agent gets the note about its box.
type Note struct {
	// Files has the contents of files in /etc or /run/boxenv/files. In them, {note} is the note's text, and {quoted} is
	// the same as a string of JSON or TOML. Markdown is added after an administrator's own.
	Files map[string]string `toml:"files"`
	// Links has links to make in the agent's folder, unless that is the host's own.
	Links map[string]string `toml:"links"`
	// Set has variables to set.
	Set map[string]string `toml:"set"`
}

// Provider is somebody other than the agent's maker whom it can be set to call. In these fields, a name in capitals is
// a variable, any other name is a dotted path into the agent's settings, and {NAME} stands for a value.
type Provider struct {
	Name string `toml:"name"`
	// When lists conditions that must all be true: NAME, NAME=VALUE, !CONDITION or CONDITION|CONDITION.
	When []string `toml:"when"`
	// URL is the name whose value is the provider's address.
	URL string `toml:"url"`
	// Gateway reports that the agent's login would go to URL. It applies only if that is none of the agent's Hosts.
	Gateway bool `toml:"gateway"`

	// Env lists the user's variables that the agent gets for this provider.
	Env   []string `toml:"env"`
	Hosts []string `toml:"hosts"`

	// Keys lists ways to log in, each one name or several with spaces between them. The first of Keys, and then of
	// Files, that the host or the box has must be in the box.
	Keys  []string `toml:"keys"`
	Files []string `toml:"files"`
	// FileEnv lists the variables that are passed along with a file.
	FileEnv []string `toml:"file_env"`
	// Also lists further variables, which a launch names if only the host has them.
	Also []string `toml:"also"`
	// Optional lets the agent run with none of Keys and Files, if the host has none either.
	Optional bool `toml:"optional"`
	// StandIn is a key that outranks the agent's login. It is made up if there is none.
	StandIn string `toml:"stand_in"`
}

// Switches describes the variables by which an agent chooses a provider, so that one which no Provider names is
// noticed. The switch Prefix+NAME goes with the variables that start with Related and have NAME in their own name.
type Switches struct {
	Prefix  string `toml:"prefix"`
	Related string `toml:"related"`
	// Others lists the NAMEs that need no Provider.
	Others []string `toml:"others"`
}

// Use is a place in an agent's settings or arguments that names something of the host's.
type Use struct {
	// What is what messages call it.
	What string  `toml:"what"`
	As   UseKind `toml:"as"`
	// In lists files and flags, as Agent.Settings does. Without any, it is the same as that.
	In []string `toml:"in"`
	// At lists dotted paths, with * for every entry of a table. Without any, the files that In names are meant.
	At []string `toml:"at"`
	// If limits it to the files that have FIELD=VALUE.
	If string `toml:"if"`
	// Guards lists the entries whose job is to stop the agent.
	Guards []string `toml:"guards"`
}

// UseKind says what a Use names, and so what a box gets.
type UseKind string

const (
	// UseCommand is a shell's command, a list of words, or a table with "command" or "bash".
	UseCommand UseKind = "command"
	// UseServer is a table with "command", "args", "cwd" and "env", which no shell reads.
	UseServer UseKind = "server"
	// UseText is a file of instructions, which imports others by @PATH.
	UseText UseKind = "text"
	// UsePath is a file or a folder.
	UsePath UseKind = "path"
	// UseVariable is a variable's name.
	UseVariable UseKind = "variable"
	// UseOutside is a folder that stays outside the box unless a rule grants it.
	UseOutside UseKind = "outside"
	// UseLogin is the name of something whose login stays outside the box.
	UseLogin UseKind = "login"
)

var useKinds = []UseKind{UseCommand, UseServer, UseText, UsePath, UseVariable, UseOutside, UseLogin}

// check finds what is wrong with a user's profile, including what would otherwise be passed over in silence.
func (a Agent) check(network Network) error {
	if !a.staysInItsFolder() {
		return fmt.Errorf("%s needs a dir that starts with ~/, and the files that it names have to lie in that", a.Name)
	}
	if !a.Login.isComplete() {
		return fmt.Errorf("%s.login needs file, tokens and newest", a.Name)
	}
	if _, err := network.Rules("", a.Hosts...); err != nil {
		return err
	}

	for _, use := range a.Uses {
		hasPlace := len(use.In) > 0 || len(use.At) > 0
		if !hasPlace || !slices.Contains(useKinds, use.As) {
			return fmt.Errorf("each of %s.uses needs in or at, and as must be one of %v", a.Name, useKinds)
		}
	}

	for _, provider := range a.Providers {
		if !provider.canApply() {
			return fmt.Errorf("each of %s.providers needs when, or gateway and url", a.Name)
		}
	}

	return nil
}

// staysInItsFolder reports whether the agent's folder is below the home, and each file that boxenv copies or writes for
// it is below that folder.
func (a Agent) staysInItsFolder() bool {
	dir, inHome := strings.CutPrefix(a.Dir, "~/")
	if !inHome {
		return false
	}

	paths := append([]string{dir}, a.Copy...)
	for _, document := range a.Documents {
		paths = append(paths, document.File)
	}
	for _, optional := range []string{a.Login.File, a.Sessions.Folders, a.Sessions.Logs, a.Sessions.Marks, a.EnvFile} {
		if optional != "" {
			paths = append(paths, optional)
		}
	}

	for _, relative := range paths {
		if !isBelow(relative) {
			return false
		}
	}

	return true
}

// isBelow reports a relative path that leads below the folder in which it starts.
func isBelow(relative string) bool { return filepath.IsLocal(relative) && path.Clean(relative) != "." }

func (l Login) isComplete() bool {
	if l.File == "" {
		return l.KeyField == ""
	}

	return len(l.Tokens) > 0 && l.Newest != ""
}

// canApply reports whether anything says when the provider is in use.
func (p Provider) canApply() bool {
	if p.Gateway {
		return p.URL != ""
	}

	return len(p.When) > 0
}
