package plan

import (
	"strings"

	"boxenv/internal/policy"
)

// Rule is the reason why a path or a variable is in a box, or is kept out of it. Code decides on its Kind, and String
// words it for the user.
type Rule struct {
	Kind RuleKind
	// Subject completes the words of the kinds that have a %s in ruleWords. It is a name or an origin.
	Subject string
	// Scope is the config that has the entry behind a ByHide rule. It is zero for the other kinds.
	Scope policy.Scope
}

// RuleKind tells the rules apart. ruleWords says what each stands for.
type RuleKind int

// These are the kinds of Rule.
const (
	// NoRule is the reason for a path that is absent.
	NoRule RuleKind = iota + 1

	// These make up every box.
	BySystem
	ByBoxenv
	ByHome
	BySharedHome
	ByTempFolder
	ByWall
	ByMachineRun

	// These are about the project and what the host runs from it.
	ByProject
	ByDraft
	ByStranded
	ByHostRuns
	ByHostSettings
	ByGitReadOnly
	ByGitFilter
	ByServer

	// These keep secrets out.
	ByCredentialFiles
	BySessionSockets
	BySecretNames
	ByEnvFile

	// These are the user's own: entries of files.read, files.write, files.hide, env.pass, env.set and share, a flag
	// or a variable that grants a path to one run, and the answer to a box's request.
	ByRead
	ByWrite
	ByHide
	ByPass
	BySet
	ByShare
	ByFlag
	ByRequest

	// These bring the user's tools.
	ByPath
	ByPathVariable
	ByCommand
	ByToolchain
	ByToolSettings
	ByToolSettingsFolder
	ByCache
	ByOwnCaches
	ByGitConfig
	ByGitAlternates
	ByGitRemotes

	// These give the box its keys, its variables and its network.
	ByKeys
	BySealedKeys
	ByExport
	ByNetMode
	ByProgramRules

	// These are about agents.
	ByAgentProfile
	ByAgentEnvFile
	ByAgentNeed
	ByNote
)

var ruleWords = [...]string{
	NoRule: "no rule names it",

	BySystem:     "the system",
	ByBoxenv:     "boxenv",
	ByHome:       "the project's home",
	BySharedHome: `home = "shared"`,
	ByTempFolder: "the run's own folder",
	ByWall:       "%s",
	ByMachineRun: "the run",

	ByProject:      "the project",
	ByDraft:        "the draft",
	ByStranded:     "a file that was hidden when the draft copied it",
	ByHostRuns:     "files that the host runs",
	ByHostSettings: "settings that the host obeys",
	ByGitReadOnly:  "files.git",
	ByGitFilter:    "git's filter, which keeps what could run a program for `boxenv review`",
	ByServer:       "a server that runs on the host",

	ByCredentialFiles: "the list of credential files",
	BySessionSockets:  "the session's sockets",
	BySecretNames:     "the names of secret files",
	ByEnvFile:         "an untracked settings file, of which a box sees only the plain lines",

	ByRead:    "%s",
	ByWrite:   "%s",
	ByHide:    "%s",
	ByPass:    "%s",
	BySet:     "%s",
	ByShare:   "%s",
	ByFlag:    "%s",
	ByRequest: "your answer to a request",

	ByPath:               "PATH",
	ByPathVariable:       "$%s",
	ByCommand:            "the command",
	ByToolchain:          "the %s toolchain",
	ByToolSettings:       "your %s settings",
	ByToolSettingsFolder: "the package managers' settings",
	ByCache:              "your %s cache",
	ByOwnCaches:          `caches = "own"`,
	ByGitConfig:          "your git config",
	ByGitAlternates:      "what git borrows",
	ByGitRemotes:         "git.fetch and git.push",

	ByKeys:         "the project's keys",
	BySealedKeys:   "the sealed keys",
	ByExport:       "a plain setting that .envrc exports",
	ByNetMode:      `net.mode = "%s"`,
	ByProgramRules: "the rules for programs",

	ByAgentProfile: "the %s profile",
	ByAgentEnvFile: "%s",
	ByAgentNeed:    "%s",
	ByNote:         "the note to the agent",
}

// Rule returns the rule of a kind that has no subject.
func (k RuleKind) Rule() Rule { return Rule{Kind: k} }

// For returns the rule of this kind for a subject.
func (k RuleKind) For(subject string) Rule { return Rule{Kind: k, Subject: subject} }

// String words the rule for the user. The zero Rule has no words.
func (r Rule) String() string {
	return strings.Replace(ruleWords[r.Kind], "%s", r.Subject, 1)
}
