package session

import (
	"context"
	"os"
	"os/exec"
	"strings"

	"boxenv/hooks"
	"boxenv/internal/project"
	"boxenv/internal/session/secrets"
	"boxenv/keys"
)

// Vault returns the store of the project's keys.
func (s *Session) Vault() keys.Vault { return VaultOf(s.Project) }

// VaultOf returns the store of any project's keys.
func VaultOf(p project.Project) keys.Vault {
	prefer := keys.Kind(strings.ToLower(os.Getenv("BOXENV_KEYSTORE")))
	return keys.Vault{Dir: p.Dirs.Keys(), Project: p.ID(), Prefer: prefer}
}

// Secrets describes the values of the project's keys, so that they can be recognised in a commit or a diff. It runs no
// key's command, and goes by what those have printed of late.
func (s *Session) Secrets() ([]hooks.Secret, error) { return secrets.StoredDigests(s.Vault()) }

// Fetch returns a key with its value, for which it may run the key's command. Call it once the policy is loaded.
func (s *Session) Fetch(ctx context.Context, name string, key keys.Key) (keys.Key, error) {
	return s.fetcher().Fetch(ctx, name, key)
}

func (s *Session) fetcher() secrets.Fetcher {
	return secrets.Fetcher{UI: s.UI, Vault: s.Vault(), Shell: s.keyCommand}
}

// keyCommand returns the process that runs a key's command on the host, unless a box could have a hand in that.
func (s *Session) keyCommand(ctx context.Context, command string) (*exec.Cmd, error) {
	if err := s.CheckUsersCommand(command); err != nil {
		return nil, err
	}
	return s.usersCommand(ctx, "/bin/sh", "-c", command), nil
}
