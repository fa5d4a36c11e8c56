package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app"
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
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		listener, err := web.Listen(address)
		if err != nil {
			return app.InputError{Err: err}
		}
		project, _ := teleport.Locate(ctx, ".") // Outside a project, the form for a new task has no default.
		con.print("%s", listener.URL())
		con.say("Keep that address to yourself. Ctrl+C ends it; agents keep working.")
		if !*noOpen && browserCommand("") != nil {
			if err := openBrowser(ctx, con, listener.OnceURL()); err != nil {
				con.say("%v", err)
			}
		}
		server := web.Server{App: con.app, UI: app.NoticesOnly(con), Project: project.Root, Listener: listener}
		return server.Serve(ctx)
	})
}
