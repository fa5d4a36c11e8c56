package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
)

func newGitPR(con *console) *cobra.Command {
	var options box.PullRequestOptions
	cmd := inBox(con, &cobra.Command{
		Use:   "pr [box]",
		Short: "Push the box's branch and open a pull request",
		Example: `  agentbox git pr fix-login
  agentbox git pr fix-login --draft --base release --title "Fix the login"`,
	}, func(ctx context.Context, c *box.Connection) error {
		result, err := app.OpenPullRequest(ctx, con, c, "", options)
		if err == nil {
			con.sayEach(result.Notes)
			con.print("%s", result.URL)
		}
		return err
	})
	cmd.Flags().StringVarP(&options.Title, "title", "t", "", "`text` of the title (default from the commits)")
	cmd.Flags().StringVarP(&options.Body, "body", "b", "", "`text` of the description (default from the commits, if the title is)")
	cmd.Flags().StringVarP(&options.Base, "base", "B", "", "`branch` to merge into (default the repository's)")
	cmd.Flags().BoolVarP(&options.Draft, "draft", "d", false, "open it as a draft")
	cmd.Flags().StringVar(&options.Repo, "repo", "", "`path` of the repository, in a project that has several")
	allowFlag(cmd, &options.Allow)
	recurseFlag(cmd, &options.RecurseSubmodules)
	return cmd
}
