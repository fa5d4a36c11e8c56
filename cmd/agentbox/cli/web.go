package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/cmd/agentbox/web"
	"agentbox/teleport"
)

func newWeb(con *console) *cobra.Command {
	var address web.Address
	cmd := &cobra.Command{
		Use:   "web",
		Short: "Open the inbox in a browser",
		Long:  "Serve the inbox to a browser until Ctrl+C. Whoever has the address that it prints can do all that you can with agentbox.",
		Example: `  agentbox web
  agentbox web --no-open --listen 127.0.0.1:7700 --proxy https://agents.example.com`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	noOpen := flags.Bool("no-open", false, "only print the address")
	flags.StringVar(&address.Listen, "listen", "127.0.0.1:0", "`host:port` to listen on; beyond loopback it needs TLS or --proxy")
	flags.StringVar(&address.CertFile, "tls-cert", "", "PEM `file` of the certificate")
	flags.StringVar(&address.KeyFile, "tls-key", "", "PEM `file` of its key")
	flags.StringVar(&address.Proxy, "proxy", "", "https `URL` under which your reverse proxy serves it")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		door, err := web.Open(address)
		if err != nil {
			return usageError{error: err}
		}
		project, _ := teleport.Locate(ctx, ".") // Outside a project, none is offered first.
		con.print("%s", door.URL())
		con.say("Keep that address to yourself. Ctrl+C ends it; agents work on.")
		if !*noOpen && browserCommand("") != nil {
			if err := openBrowser(ctx, con, door.OnceURL()); err != nil {
				con.say("%v", err)
			}
		}
		server := web.Server{Fleet: con.app.Tasks, Plan: con.planner(unattendedOptions{}), Project: project.Root, Door: door}
		return server.Serve(ctx)
	})
	return cmd
}
