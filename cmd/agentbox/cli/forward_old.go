package cli

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/cmd/agentbox/terminal"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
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
	return app.Checkpoint(ctx, con, c, options)
}

//go:fix inline
func (con *console) find(reference string) (store.Box, error) { return con.app.Find(reference) }

//go:fix inline
func (con *console) findAll(references []string) ([]store.Box, error) {
	return con.app.FindAll(references)
}

func (con *console) fleet() queue.Fleet { return queue.New(con.host) }

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

type boxView struct{ app.BoxInfo }

func (v boxView) where() string { return v.Where() }

func describe(b store.Box) boxView { return boxView{BoxInfo: app.Describe(b)} }

func (con *console) narrate(line string) { con.say("  %s", line) }

func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}

var errUncounted = usagef("a budget cannot hold for an agent that calls its model itself, since the relay does not see its tokens")

// checkBudget refuses a budget that the box's agent would not be held to.
func (con *console) checkBudget(b store.Box, tokens int64) error {
	if tokens == 0 || b.Agent == nil {
		return nil
	}
	run, err := con.host.RunOf(b)
	if err == nil && !run.Counted() {
		return errUncounted
	}
	return err
}

func age(t time.Time) string { return text.Age(t) }

type downloadOptions struct {
	yes  bool
	only func(string) bool
}

func (con *console) download(ctx context.Context, c *box.Connection, o downloadOptions) error {
	return con.app.Work.Download(ctx, con, c, app.DownloadOptions{Yes: o.yes, Only: o.only})
}
