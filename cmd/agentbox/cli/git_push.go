package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

func newGitPush(con *console) *cobra.Command {
	var options box.PushOptions
	cmd := inBox(con, &cobra.Command{
		Use:   "push [box]",
		Short: "Push the box's branch",
		Example: `  agentbox git push fix-login
  agentbox git push fix-login --to feature/login --force-with-lease`,
	}, func(ctx context.Context, c *box.Connection) error {
		result, err := app.Push(ctx, con, c, "", options)
		if err == nil {
			con.print("%s", result.Message)
			con.sayEach(result.Notes)
		}
		return err
	})
	cmd.Flags().StringVar(&options.Remote, "remote", "", "`name` of the remote (default origin)")
	cmd.Flags().StringVar(&options.To, "to", "", "`branch` at the remote (default the box's)")
	cmd.Flags().StringVar(&options.Repo, "repo", "", "`path` of the repository, in a project that has several")
	cmd.Flags().BoolVar(&options.WithLease, "force-with-lease", false, "replace what the box last saw at the remote")
	cmd.Flags().BoolVarP(&options.Force, "force", "f", false, "replace whatever is at the remote; asks before it drops others' commits")
	cmd.Flags().StringArrayVar(&options.Drop, "drop", nil,
		"let a forced push replace this `commit` at the remote, though it was never on the box's branch")
	allowFlag(cmd, &options.Allow)
	recurseFlag(cmd, &options.RecurseSubmodules)
	return cmd
}

func allowFlag(cmd *cobra.Command, commits *[]string) {
	cmd.Flags().StringArrayVar(commits, "allow", nil, "push this `commit` though it brings a carried or env file, or changes CI definitions")
}

func recurseFlag(cmd *cobra.Command, mode *string) {
	const usage = "`mode` for submodules: check, on-demand, only or no (default push.recurseSubmodules)"
	cmd.Flags().Func("recurse-submodules", usage, func(value string) error {
		*mode = value
		return box.CheckRecursion(value)
	})
}
