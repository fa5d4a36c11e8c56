package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/link"
)

func newGit(con *console) *cobra.Command {
	cmd := parent("git", "Push a box's branch, or run git in the box", newGitPush(con), newGitPR(con))
	for _, verb := range []string{"pull", "fetch", "status", "checkout", "branch"} {
		cmd.AddCommand(newGitVerb(con, verb))
	}
	return cmd
}

func newGitPush(con *console) *cobra.Command {
	var options box.PushOptions
	cmd := inBox(con, &cobra.Command{
		Use:   "push [box]",
		Short: "Push the box's branch",
		Example: `  agentbox git push fix-login
  agentbox git push fix-login --to feature/login --force-with-lease`,
	}, func(ctx context.Context, c *box.Connection) error {
		_, notes, err := c.BeforePush(ctx, "", options.Repo)
		if err != nil {
			return err
		}
		push, err := con.push(ctx, c, options)
		if err == nil {
			con.print("%s", push)
			con.sayEach(notes)
		}
		return err
	})
	cmd.Flags().StringVar(&options.Remote, "remote", "", "`name` of the remote (default origin)")
	cmd.Flags().StringVar(&options.To, "to", "", "`branch` at the remote (default the box's)")
	cmd.Flags().StringVar(&options.Repo, "repo", "", "`path` of the repository, in a project that has several")
	cmd.Flags().BoolVar(&options.WithLease, "force-with-lease", false, "replace what the box last saw at the remote")
	cmd.Flags().BoolVarP(&options.Force, "force", "f", false, "replace whatever is at the remote; asks before it drops others' commits")
	cmd.Flags().StringArrayVar(&options.Drop, "drop", nil, "let a forced push replace this `commit` at the remote, though it was never on the box's branch")
	allowFlag(cmd, &options.Allow)
	recurseFlag(cmd, &options.RecurseSubmodules)
	return cmd
}

// newGitVerb runs a git command in the box. None of these writes to a remote, so none needs approval.
func newGitVerb(con *console, verb string) *cobra.Command {
	cmd := &cobra.Command{
		Use:               verb + " [box [arguments]] [-- git options]",
		Short:             "Run git " + verb + " in the box",
		Example:           fmt.Sprintf("  agentbox git %s fix-login -- --quiet", verb),
		ValidArgsFunction: completeBoxes,
	}
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		reference := ""
		if own, _ := splitAtDash(cmd, args); len(own) > 0 {
			reference = args[0]
			args = args[1:]
		}
		return inNamedBox(ctx, con, reference, func(ctx context.Context, c *box.Connection) error {
			return runAndLand(ctx, con, c, link.Command{Args: append([]string{"git", verb}, args...), Dir: c.Box.Dir(), Env: []string{"GIT_EDITOR=true"}}, nil)
		})
	})
	return cmd
}

// runAndLand shows a command's output as text, and returns with its exit code once its commits are on the host.
func runAndLand(ctx context.Context, con *console, c *box.Connection, command link.Command, stdin io.Reader) error {
	stdout := asText(con.out)
	stderr := asText(con.err)
	code, err := c.RunJob(ctx, command, stdin, stdout, stderr)
	if err := errors.Join(err, stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	if err := c.Land(ctx); err != nil {
		return err
	}
	return exitCode(code)
}
