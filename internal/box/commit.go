package box

import (
	"context"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/teleport"
)

// CommitAll commits all changes at the top of the workspace, if there are any. The project's hooks do not run.
func (c *Connection) CommitAll(ctx context.Context, message string) error {
	script := `git add -A && { git diff --cached --quiet || git -c core.hooksPath=/dev/null commit -q -F -; }`
	if err := c.run(ctx, link.Command{Args: []string{"bash", "-c", script}, Dir: link.Workspace}, strings.NewReader(message), nil); err != nil {
		return err
	}
	return c.Land(ctx)
}

// CommitOwn commits the files that the box has changed and not committed. The user's own uncommitted files stay as they are.
func (c *Connection) CommitOwn(ctx context.Context, message string) (files int, err error) {
	const script = `names=$(mktemp) && trap 'rm "$names"' EXIT && cat >"$names" && git update-index --add --remove --replace -z --stdin <"$names" &&
		git --literal-pathspecs -c core.hooksPath=/dev/null commit -q -m "$0" --pathspec-from-file="$names" --pathspec-file-nul`
	snapshots, err := c.Snapshots(ctx)
	if err != nil {
		return files, err
	}
	for _, s := range slices.Backward(snapshots) {
		names, err := teleport.Uncommitted(ctx, s.Repo, s.Commit)
		if files += len(names); err == nil && len(names) > 0 {
			command := link.Command{Args: []string{"bash", "-c", script, message}, Dir: s.Repo.BoxDir()}
			err = c.run(ctx, command, strings.NewReader(strings.Join(names, "\x00")+"\x00"), nil)
		}
		if err != nil {
			return files, err
		}
	}
	return files, c.Land(ctx)
}

// Fingerprint differs whenever the box's files do, apart from those that git ignores.
func (c *Connection) Fingerprint(ctx context.Context) (fingerprint string, err error) {
	snapshots, err := c.Snapshots(ctx)
	for _, s := range snapshots {
		tree, err := s.Repo.Git().Output(ctx, "rev-parse", s.Commit+"^{tree}")
		if err != nil {
			return "", err
		}
		fingerprint += tree
	}
	return fingerprint, err
}
