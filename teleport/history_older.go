package teleport

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/teleport/landing"
)

// SendHistory sends the older commits of a repository whose newest commits were sent first.
func SendHistory(ctx context.Context, client *link.Client, repo store.Repo) error {
	pinned, err := landing.PinnedCommits(ctx, repo)
	if err != nil {
		return err
	}
	older := repoapi.OlderHistory{Path: repo.Path, Tips: pinned}
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return err
	}
	older.Partial = isPartial(config)
	if older.Tags, err = reachableTags(ctx, repo.Git(), older.Tips); err != nil {
		return err
	}
	if older.Shallow, err = git.ShallowCommits(repo.CommonDir); err != nil {
		return err
	}
	wanted := slices.Concat(older.Tips, slices.Collect(maps.Values(older.Tags)), []string{"^" + repo.Start + "^{tree}"})
	_, err = repoapi.OpHistory.Stream(ctx, client, link.None{}, func(stream io.ReadWriteCloser) error {
		if err := json.NewEncoder(stream).Encode(older); err != nil {
			return err
		}
		return git.PackObjects(ctx, repo.Git(), older.Partial, wanted, stream, "--stdout")
	})
	return err
}
