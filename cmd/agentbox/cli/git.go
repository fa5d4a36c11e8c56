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
	cmd := parent("git", "Push a box's branch, or run git in the box",
		"  agentbox git push fix-login\n  agentbox git status fix-login",
		newGitPush(con), newGitPR(con))
	for _, verb := range []string{"pull", "fetch", "status", "checkout", "branch"} {
		cmd.AddCommand(newGitVerb(con, verb))
	}
	return cmd
}

// newGitVerb runs a git command in the box. None of these writes to a remote, so none needs approval.
func newGitVerb(con *console, verb string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " [box [arguments]] [-- git options]",
		Short:   "Run git " + verb + " in the box",
		Example: fmt.Sprintf("  agentbox git %s fix-login -- --quiet", verb),
	}
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		reference := ""
		if before, _ := splitAtDash(cmd, args); len(before) > 0 {
			reference = args[0]
			args = args[1:]
		}
		return inNamedBox(ctx, con, reference, func(ctx context.Context, c *box.Connection) error {
			command := link.Command{Args: append([]string{"git", verb}, args...), Dir: c.Box.Dir(), Env: []string{"GIT_EDITOR=true"}}
			return runAndLand(ctx, con, c, command, nil)
		})
	})
}

// runAndLand shows a command's output as text, and returns with its exit code once its commits are on the host.
func runAndLand(ctx context.Context, con *console, c *box.Connection, command link.Command, stdin io.Reader) error {
	stdout := asText(con.out)
	stderr := asText(con.err)
	code, err := c.RunJob(ctx, command, stdin, stdout, stderr)
	if err := errors.Join(err, stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	if err := c.Work().Land(ctx); err != nil {
		return err
	}
	return exitCode(code)
}
