package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
)

type destroyOptions struct {
	yes, discard, forget bool
}

func newDestroy(app *app) *cobra.Command {
	var options destroyOptions
	cmd := &cobra.Command{
		Use:     "destroy [box...]",
		Aliases: []string{"rm"},
		Short:   "Save a box's work, and remove it",
		Long: `Save a box's commits, stashes and uncommitted work under refs/agentbox-saved/ in your
repository, and remove the box. Files that git ignores are not saved.`,
		Example: `  agentbox destroy fix-login
  agentbox rm -y 1 2`,
		ValidArgsFunction: completeBoxes,
		RunE:              app.run(func(ctx context.Context, args []string) error { return app.destroyAll(ctx, args, options) }),
	}
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.discard, "discard", false, "give up whatever has not landed yet")
	cmd.Flags().BoolVar(&options.forget, "forget", false, "the same for a box whose engine is gone, which keeps the machine")
	return cmd
}

func (a *app) destroyAll(ctx context.Context, references []string, options destroyOptions) error {
	if len(references) == 0 {
		references = []string{""}
	}
	// Indexes shift as boxes go, so all are looked up first.
	boxes, failures := a.findAll(references)
	for _, b := range boxes {
		if failures = errors.Join(failures, a.destroy(ctx, b, options)); ctx.Err() != nil {
			break
		}
	}
	return failures
}

func (a *app) destroy(ctx context.Context, b store.Box, options destroyOptions) error {
	if !options.yes {
		if !a.interactive() {
			return fmt.Errorf("there is no terminal to ask on: pass -y to destroy %s", b.Name)
		}
		question := fmt.Sprintf("Destroy box %s? Its work is saved first, except for ignored files.", b.Name)
		if options.discard || options.forget {
			question = fmt.Sprintf("Destroy box %s, and lose its uncommitted work?", b.Name)
		}
		if yes, err := a.confirm(ctx, question); err != nil {
			return err
		} else if !yes {
			a.say("Kept %s.", b.Name)
			return nil
		}
	}
	var remains box.Remains
	var err error
	if options.forget {
		remains, err = a.host.Forget(ctx, b)
	} else {
		remains, err = a.host.Destroy(ctx, b, options.discard)
	}
	if err != nil {
		return err
	}
	a.say("Destroyed %s.", b.Name)
	for _, repo := range remains.Branches {
		a.print("The branch %s stays in %s.", repo.Branch, repo.WorkTree)
	}
	for _, saved := range remains.Saved {
		a.printSaved(b, saved)
	}
	return nil
}

// printSaved says what was saved, and gives a command that brings back one thing of each kind.
func (a *app) printSaved(b store.Box, saved teleport.Saved) {
	a.print("Saved under %s/: %s", saved.Prefix, text.Some(saved.Refs, 10))
	git := []string{"git", "-C", saved.Repo.WorkTree}
	if saved.Repo.Plain {
		git = []string{"git", "--git-dir", saved.Repo.GitDir}
	} else if isWorkingDir(saved.Repo.WorkTree) {
		git = git[:1]
	}
	folder := b.Project + "-" + b.Name
	if saved.Repo.Path != "." {
		folder += "-" + strings.ReplaceAll(saved.Repo.Path, "/", "-")
	}
	shown := map[string]bool{}
	for _, name := range saved.Refs {
		kind, rest, _ := strings.Cut(name, "/")
		ref := saved.Prefix + "/" + name
		what, args := "its uncommitted work", []string{"worktree", "add", "--detach", folder, ref}
		switch kind {
		case "work":
		case "heads":
			what, args = "a branch", []string{"branch", "saved/" + rest, ref}
		case "stashes":
			what, args = "a stash", []string{"stash", "apply", ref}
		default:
			what, args = "the rest", []string{"log", "--oneline", "-5", ref}
		}
		if !shown[what] && name != "heads/"+saved.Repo.Branch {
			shown[what] = true
			a.print("  To get %s: %s", what, text.Quote(slices.Concat(git, args)...))
		}
	}
	for i := range len(saved.MadeInBox) {
		a.print("  nested/%d is the repository that was made at %s.", i+1, text.Line(saved.MadeInBox[i+1]))
	}
}
