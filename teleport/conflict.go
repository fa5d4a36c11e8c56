package teleport

import (
	"context"
	"fmt"
	"io"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// HostRef is where SendHead puts the host's HEAD in a box.
const HostRef = "refs/host/HEAD"

// Conflict is a merge that was not made.
type Conflict struct {
	Repo  store.Repo
	Files []string

	byHand string
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("the merge would conflict in %s, so nothing was changed\nTo resolve it by hand, run `%s`", text.Some(c.Files, 10), c.byHand)
}

// SendHead gives the box the commit that is checked out on the host, so that the merge can be made there.
func SendHead(ctx context.Context, client *link.Client, repo store.Repo) error {
	head, err := repo.Git().Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	wanted := []string{head}
	if repo.Start != "" {
		wanted = append(wanted, "^"+repo.Start)
	}
	pack, packing := io.Pipe()
	defer pack.Close()
	go func() { packing.CloseWithError(repo.Git().PackObjects(ctx, false, wanted, packing, "--stdout")) }()

	take := []string{"bash", "-c", `git index-pack --stdin && git update-ref "$0" "$1"`, HostRef, head}
	code, err := client.Run(ctx, link.Command{Args: take, Dir: repo.BoxDir()}, pack, nil, nil)
	if err == nil && code != 0 {
		err = fmt.Errorf("its git exited with %d", code)
	}
	if err != nil {
		return fmt.Errorf("give the box your HEAD: %w", err)
	}
	return nil
}
