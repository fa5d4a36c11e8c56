package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

//go:fix inline
func (con *console) run(body func(context.Context, []string) error) runFunc { return runE(con, body) }

//go:fix inline
func (con *console) onBox(cmd *cobra.Command, body func(context.Context, store.Box) error) *cobra.Command {
	return onBox(con, cmd, body)
}

//go:fix inline
func (con *console) inNamedBox(ctx context.Context, name string, body func(context.Context, *box.Connection) error) error {
	return inNamedBox(ctx, con, name, body)
}

//go:fix inline
func (con *console) attach(ctx context.Context, c *box.Connection, session string) error {
	return attach(ctx, con, c, session)
}

//go:fix inline
func (con *console) prefix(project string) (terminal.Prefix, error) {
	return attachPrefix(con, project)
}

//go:fix inline
func (con *console) runAndLand(ctx context.Context, c *box.Connection, command link.Command, stdin io.Reader) error {
	return runAndLand(ctx, con, c, command, stdin)
}

//go:fix inline
func (con *console) openBrowser(ctx context.Context, url string) error {
	return openBrowser(ctx, con, url)
}

//go:fix inline
func (con *console) printFindings(findings []box.Finding, asJSON bool) error {
	return printFindings(con, findings, asJSON)
}

//go:fix inline
func (con *console) checkpoint(ctx context.Context, c *box.Connection, options box.CheckpointOptions) error {
	return takeCheckpoint(ctx, con, c, options)
}

//go:fix inline
func (con *console) find(reference string) (store.Box, error) { return con.app.Find(reference) }

//go:fix inline
func (con *console) findAll(references []string) ([]store.Box, error) {
	return con.app.FindAll(references)
}

func (con *console) fleet() queue.Fleet { return queue.Fleet{Host: con.host} }
