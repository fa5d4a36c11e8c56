package fork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// Checkouts are the worktrees of one repository. A conversation may choose among them, and no other folder.
type Checkouts struct {
	// Here is the one that the command runs in, and Linked are all but the main one.
	Here   string
	Main   string
	Linked []string
	// CommonDir is the git folder that they share, if the project has git.
	CommonDir string
}

// FindCheckouts lists the worktrees of the project at root. A folder without git is its own only checkout.
func FindCheckouts(ctx context.Context, root string) (Checkouts, error) {
	c := Checkouts{Here: root, Main: root}
	location, isTop, err := git.LocateTop(ctx, root)
	if err != nil || !isTop {
		return c, err
	}
	dirs, err := git.WorktreeDirs(ctx, location.Git())
	if err != nil || len(dirs) == 0 {
		return c, errors.Join(errors.New("cannot list the repository's worktrees"), err)
	}
	c.CommonDir = location.CommonDir
	if location.GitDir != location.CommonDir {
		c.Main = resolved(dirs[0])
	}
	for _, dir := range dirs[1:] {
		c.Linked = append(c.Linked, resolved(dir))
	}
	return c, nil
}

func resolved(dir string) string {
	if target, err := git.RealPath(dir); err == nil {
		return target
	}
	return dir
}

func (c Checkouts) all() []string { return append([]string{c.Main}, c.Linked...) }

// Holding returns the innermost checkout that a folder is in, or "".
func (c Checkouts) Holding(folder string) (checkout string) {
	for _, dir := range c.all() {
		if ondisk.Within(dir, folder) && len(dir) > len(checkout) {
			checkout = dir
		}
	}
	return checkout
}

// owns reports whether a conversation belongs to the checkout that the command runs in. An agent that has
// moved into a worktree by itself still belongs to the main checkout too.
func (c Checkouts) owns(f Found) bool {
	if c.Here == c.Main && f.Relocated {
		return true
	}
	checkouts := make([]string, len(f.Folders))
	for i, folder := range f.Folders {
		checkouts[i] = cmp.Or(c.Holding(resolved(folder)), c.Main)
	}
	return slices.Contains(checkouts, c.Here)
}

// Source says which checkout's files go with a conversation.
type Source struct {
	Root string
	// Worktree is set if Root is the linked worktree that the conversation works in.
	Worktree bool
	// Missed says where else the conversation has worked, and why those files are not taken.
	Missed string
}

// SourceOf chooses the linked worktree that a conversation last worked in, and otherwise the checkout that the command runs in.
func (c Checkouts) SourceOf(ctx context.Context, folders []string) Source {
	source := Source{Root: c.Here}
	var outside string
	for _, folder := range slices.Backward(folders) {
		folder = resolved(folder)
		checkout := c.Holding(folder)
		linked := slices.Contains(c.Linked, checkout)
		switch {
		case linked && c.isWorktree(ctx, checkout):
			return Source{Root: checkout, Worktree: true, Missed: source.Missed}
		case linked:
			source.Missed = fmt.Sprintf("The conversation's worktree %s is gone", checkout)
		case checkout == "" && ondisk.Within(link.Workspace, folder):
			// The conversation has come back from a box.
			continue
		case !ondisk.Exists(folder):
			source.Missed = fmt.Sprintf("The conversation's folder %s is gone", folder)
			if checkout == "" {
				// It may have been a temporary folder, so a worktree before it still counts.
				continue
			}
		case checkout == "":
			// A command that ran in /tmp does not move the conversation.
			outside = folder
			continue
		default:
			source.Missed = cmp.Or(source.Missed, c.leftWorktree(folders))
		}
		return source
	}
	if outside != "" {
		source.Missed = fmt.Sprintf("The conversation's folder %s is no worktree of this repository", outside)
	}
	return source
}

// isWorktree checks a folder that git lists, since git still lists one that has been deleted or used for something else.
func (c Checkouts) isWorktree(ctx context.Context, dir string) bool {
	location, isTop, err := git.LocateTop(ctx, dir)
	return err == nil && isTop && location.CommonDir == c.CommonDir
}

// leftWorktree names the last linked worktree among the folders, unless that is the one whose files are taken.
func (c Checkouts) leftWorktree(folders []string) string {
	for _, folder := range slices.Backward(folders) {
		if checkout := c.Holding(resolved(folder)); checkout != c.Here && slices.Contains(c.Linked, checkout) {
			return "The conversation has left the worktree " + checkout
		}
	}
	return ""
}
