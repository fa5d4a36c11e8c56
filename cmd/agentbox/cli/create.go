package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/store"
)

func newCreate(con *console) *cobra.Command {
	var request app.Request
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a box from this checkout, with no agent",
		Example: `  agentbox create -n experiment
  agentbox create --from-branch origin/main --memory 4g`,
		Args: cobra.NoArgs,
	}
	createFlags(cmd, &request)
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		request.NoWizard = *asJSON
		b, err := con.app.Create(ctx, con, request)
		if err != nil {
			return err
		}
		return printNewBox(con, b, *asJSON)
	})
	return cmd
}

func printNewBox(con *console, b store.Box, asJSON bool) error {
	if asJSON {
		return con.printJSON(app.Describe(b))
	}
	con.print("%s", b.Name)
	return nil
}
