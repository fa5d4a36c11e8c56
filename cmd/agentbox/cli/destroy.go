package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/teleport/work/savedwork"
)

func newDestroy(con *console) *cobra.Command {
	var options app.DestroyOptions
	cmd := &cobra.Command{
		Use:     "destroy [box...]",
		Aliases: []string{"rm"},
		Short:   "Save a box's work, and remove it",
		Long: `End all that runs in a box, save its work, and remove it. Commits, stashes and uncommitted work go
under refs/agentbox-saved/ in your repository. The conversation, ignored files and files that only
their owner can read go into private files. "agentbox restore" makes the box again.`,
		Example: `  agentbox destroy fix-login
  agentbox rm -y 1 2`,
		RunE: runE(con, func(ctx context.Context, args []string) error { return destroyAll(ctx, con, args, options) }),
	}
	cmd.Flags().BoolVarP(&options.Yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&options.Discard, "discard", false, "do not save its work: keep only the commits that are already in your repository")
	cmd.Flags().BoolVar(&options.Forget, "forget", false, "like --discard, for a box whose engine is gone; its machine is left alone")
	return cmd
}

func destroyAll(ctx context.Context, con *console, references []string, options app.DestroyOptions) error {
	if len(references) == 0 {
		references = []string{""}
	}
	// Destroying a box changes the indexes of the others, so look all of them up first.
	boxes, failures := con.app.FindAll(references)
	for _, b := range boxes {
		destroyed, err := con.app.Destroy(ctx, con, b, options)
		if err == nil {
			printDestroyed(con, b, destroyed)
		}
		failures = errors.Join(failures, err)
		if ctx.Err() != nil {
			break
		}
	}
	return failures
}

// printDestroyed says where the work of a destroyed box now is.
func printDestroyed(con *console, b store.Box, destroyed box.DestroyResult) {
	for _, repo := range destroyed.Branches {
		con.print("The branch %s stays%s.", repo.Branch, inSubmodule(repo))
	}
	for _, saved := range destroyed.Work() {
		con.print("Saved%s under %s/: %s", inSubmodule(saved.Repo), saved.Prefix, text.Some(saved.Refs, 10))
		printRecovery(con, b, saved)
		for _, made := range saved.MadeInBox {
			con.print("  %s is the repository that was made at %s.", strings.TrimSuffix(made.Under, "/"), text.Line(string(made.MadeAt)))
		}
	}
	if hint := destroyed.RestoreHint(); hint != "" {
		con.print("%s", hint)
	}
}

// printRecovery prints, for each kind of saved ref, a git command that recovers one.
func printRecovery(con *console, b store.Box, saved savedwork.Refs) {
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
			what = "see the commits of any other ref"
			args = []string{"log", "--oneline", "-5", ref}
		}
		if !shown[what] && name != "heads/"+saved.Repo.Branch {
			shown[what] = true
			con.print("  To %s: %s", what, text.Quote(slices.Concat(git, args)...))
		}
	}
}

// inSubmodule says where a repository is, unless it is the project's own.
func inSubmodule(repo store.Repo) string {
	if repo.Path == "." {
		return ""
	}
	return " in " + text.Line(repo.Path)
}

// isWorkingDir reports whether the user is in dir, which must be a path without symbolic links.
func isWorkingDir(dir string) bool {
	here, _ := os.Getwd() // If this fails, the empty path matches no dir.
	here, err := filepath.EvalSymlinks(here)
	return err == nil && here == dir
}
