package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/teleport/work"
)

type destroyOptions struct {
	yes, discard, forget bool
}

func newDestroy(con *console) *cobra.Command {
	var options destroyOptions
	cmd := &cobra.Command{
		Use:     "destroy [box...]",
		Aliases: []string{"rm"},
		Short:   "Save a box's work, and remove it",
		Long: `End all that runs in a box, save its work, and remove it. Commits, stashes and uncommitted work go
under refs/agentbox-saved/ in your repository. The conversation, ignored files and files that only
their owner can read go into private files. "agentbox restore" makes the box again.`,
		Example: `  agentbox destroy fix-login
  agentbox rm -y 1 2`,
		ValidArgsFunction: completeBoxes,
		RunE:              runE(con, func(ctx context.Context, args []string) error { return con.destroyAll(ctx, args, options) }),
	}
	cmd.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.discard, "discard", false, "give up whatever has not landed yet")
	cmd.Flags().BoolVar(&options.forget, "forget", false, "the same for a box whose engine is gone, which keeps the machine")
	return cmd
}

func (con *console) destroyAll(ctx context.Context, references []string, options destroyOptions) error {
	if len(references) == 0 {
		references = []string{""}
	}
	// Indexes shift as boxes go, so all are looked up first.
	boxes, failures := con.app.FindAll(references)
	for _, b := range boxes {
		failures = errors.Join(failures, con.destroy(ctx, b, options))
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}

func (con *console) destroy(ctx context.Context, b store.Box, options destroyOptions) error {
	var named []string
	if !options.yes {
		if !con.interactive() {
			return fmt.Errorf("there is no terminal to ask on: pass -y to destroy %s", b.Name)
		}
		yes, omitted, err := con.confirmDestroy(ctx, b, options)
		if err != nil {
			return err
		} else if !yes {
			con.say("Kept %s.", b.Name)
			return nil
		}
		named = omitted
	}
	var remains box.Remains
	var err error
	if options.forget {
		remains, err = con.host.Forget(ctx, b)
	} else {
		remains, err = con.host.Destroy(ctx, b, options.discard)
	}
	if err != nil {
		return err
	}
	con.say("Destroyed %s.", b.Name)
	whole := remains.Saved != nil && remains.Saved.Archive != nil
	if omitted := notSaved(remains.NotSaved); whole && !slices.Equal(omitted, named) {
		con.sayNotSaved(omitted)
	} else if !whole && options.yes && b.State != store.Creating && b.State != store.Queued {
		con.say("Not saved: %s.", unreadLoss)
	}
	con.printRemains(b, remains)
	return nil
}

const unreadLoss = "its uncommitted work, stashes, ignored files and conversation, and commits that had not landed"

// confirmDestroy names what would be lost, and then asks.
func (con *console) confirmDestroy(ctx context.Context, b store.Box, options destroyOptions) (yes bool, named []string, err error) {
	forecast := box.Forecast{Unread: options.discard || options.forget}
	if !forecast.Unread {
		if forecast, err = con.host.ForecastDestroy(ctx, b); err != nil {
			return false, nil, err
		}
	}
	question := fmt.Sprintf("Destroy box %s, and lose %s?", b.Name, unreadLoss)
	if !forecast.Unread {
		named = notSaved(forecast.NotSaved)
		con.sayNotSaved(named)
		question = fmt.Sprintf("Destroy box %s? All else is saved first.", b.Name)
	}
	yes, err = con.confirm(ctx, question)
	if !yes {
		err = errors.Join(err, con.host.Spare(context.WithoutCancel(ctx), b, forecast))
	}
	return yes, named, err
}

func notSaved(omitted []teleport.Omission) []string {
	return append(box.DescribeOmissions(omitted), box.NeverSaved)
}

func (con *console) sayNotSaved(phrases []string) {
	con.say("Not saved:\n  %s", strings.Join(phrases, "\n  "))
}

func (con *console) printRemains(b store.Box, remains box.Remains) {
	for _, repo := range remains.Branches {
		con.print("The branch %s stays in %s.", repo.Branch, repo.WorkTree)
	}
	for _, saved := range remains.Work() {
		con.printSaved(b, saved)
	}
	if remains.Saved != nil && remains.Saved.Archive != nil {
		con.print("Its conversation, ignored files and owner-only files are in %s.", remains.Saved.ArchiveFile())
	}
	if undo := remains.Undo(); undo != "" {
		con.print("%s", undo)
	}
}

// printSaved says what was saved, and gives a command that brings back one thing of each kind.
func (con *console) printSaved(b store.Box, saved work.SavedRefs) {
	where := ""
	if saved.Repo.Path != "." {
		where = " in " + text.Line(saved.Repo.Path)
	}
	con.print("Saved%s under %s/: %s", where, saved.Prefix, text.Some(saved.Refs, 10))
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
	if ondisk.Exists(folder) {
		folder += "-" + b.ID
	}
	shown := map[string]bool{}
	for _, name := range saved.Refs {
		kind, rest, _ := strings.Cut(name, "/")
		ref := saved.Prefix + "/" + name
		what := "get its uncommitted work"
		args := []string{"worktree", "add", "--detach", folder, ref}
		switch kind {
		case "work":
		case "heads":
			what = "get a branch"
			args = []string{"branch", "saved/" + rest, ref}
		case "stashes", "autostash":
			what = "get a stash"
			args = []string{"stash", "apply", ref}
		default:
			what = "see the rest"
			args = []string{"log", "--oneline", "-5", ref}
		}
		if !shown[what] && name != "heads/"+saved.Repo.Branch {
			shown[what] = true
			con.print("  To %s: %s", what, text.Quote(slices.Concat(git, args)...))
		}
	}
	for _, made := range saved.MadeInBox {
		con.print("  %s is the repository that was made at %s.", strings.TrimSuffix(made.Under, "/"), text.Line(string(made.MadeAt)))
	}
}
