package git

import (
	"context"
	"slices"

	"boxenv/internal/project/gitdir"
	"boxenv/internal/workspace/git/gitconfig"
)

// Unmark returns the text of a config file without marks, what that holds, and the remotes that had them.
func (p Program) Unmark(ctx context.Context, text []byte) (_ []byte, _ gitconfig.Config, added []string, _ error) {
	settings, err := p.ParseConfig(ctx, text)
	if err != nil {
		return nil, nil, nil, err
	}
	added = settings.AddedRemotes()
	_, keys := gitconfig.MarksOf(added)
	text, err = p.Edit(ctx, text, settings, nil, keys)
	return text, settings.WithoutMarks(), added, err
}

// Mark returns the text of a config file, which holds settings, with marks on those of remotes that it has.
func (p Program) Mark(ctx context.Context, text []byte, settings gitconfig.Config, remotes []string) ([]byte, error) {
	present := slices.DeleteFunc(settings.RemoteNames(), func(name string) bool { return !slices.Contains(remotes, name) })
	marks, keys := gitconfig.MarksOf(present)
	return p.Edit(ctx, text, settings, marks, keys)
}

// Adopt takes the marks off a route's remote, which is then the user's. It does nothing if the remote has none, or if
// a box has changed its URL since the user was shown it.
func (p Program) Adopt(ctx context.Context, route gitconfig.Route) error {
	repo := p.Repo(route.Layout)
	_, keys := gitconfig.MarksOf([]string{route.Name})
	isAsShown := func(now gitconfig.Config) bool {
		urls := now.Values("remote." + route.Name + ".url")
		return slices.Contains(now.AddedRemotes(), route.Name) && slices.Equal(urls, []string{route.URL})
	}
	config, err := repo.Config(ctx)
	if err != nil || !isAsShown(config) {
		return err
	}
	return repo.EditConfig(ctx, gitdir.SharedConfig, func(now gitconfig.Config) (gitconfig.Config, []string) {
		if !isAsShown(now) {
			return nil, nil
		}
		return nil, keys
	})
}
