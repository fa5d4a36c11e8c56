package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/loopback"
)

func newURL(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "url [box]",
		Short: "Open a box's web service in the browser",
		Long: `Prints the address of the service that agentbox.yaml exposes, and opens it in your browser.
The address works on this machine only, and lasts as long as the box.`,
		Example: `  agentbox url
  agentbox url fix-login --port 6006
  curl "$(agentbox url --print)/health"`,
	}
	var port int
	cmd.Flags().Func("port", "a `port` in the box, instead of the exposed one", func(value string) (err error) {
		port, err = loopback.ParsePort(value)
		return err
	})
	printOnly := cmd.Flags().Bool("print", false, "only print the address")
	return inBox(con, cmd, func(ctx context.Context, c *box.Connection) error {
		url, err := c.Services().URL(ctx, port)
		if err != nil {
			return err
		}
		con.print("%s", url)
		if *printOnly {
			return nil
		}
		return openBrowser(ctx, con, url)
	})
}
