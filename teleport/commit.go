package teleport

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// Commit has the box make a commit, and returns its id. It sends the objects from source, except for the history of
// have.
func Commit(ctx context.Context, client *link.Client, repo store.Repo, source git.Repo, commit repoapi.NewCommit, have []string) (string, error) {
	id, err := repoapi.OpCommit.Stream(ctx, client, repo.Path, func(stream io.ReadWriteCloser) error {
		return sendWithPack(ctx, source, commit, commit.Tree, have, stream)
	})
	if err == nil && !git.IsID(id) {
		err = fmt.Errorf("the box returned an invalid commit id: %q", id)
	}
	return id, err
}

// SendHead sends the host's HEAD to the box, so that the box can merge it. The box stashes the named files, because
// git does not merge over uncommitted work.
func SendHead(ctx context.Context, client *link.Client, repo store.Repo, stash []string) error {
	head, err := git.Resolve(ctx, repo.Git(), "HEAD")
	if err != nil {
		return err
	}
	_, err = repoapi.OpHostHead.Stream(ctx, client, repo.Path, func(stream io.ReadWriteCloser) error {
		return sendWithPack(ctx, repo.Git(), repoapi.HostHead{Commit: head, Stash: text.Convert[text.Exact](stash)}, head, git.NonEmpty(repo.Start), stream)
	})
	if err != nil {
		return fmt.Errorf("give the box your HEAD: %w", err)
	}
	return nil
}

func sendWithPack(ctx context.Context, source git.Repo, request any, want string, have []string, stream io.Writer) error {
	if err := json.NewEncoder(stream).Encode(request); err != nil {
		return err
	}
	wanted := []string{want}
	for _, id := range have {
		wanted = append(wanted, "^"+id, "^"+id+"^{tree}")
	}
	return git.PackObjects(ctx, source, false, wanted, stream, "--stdout")
}
