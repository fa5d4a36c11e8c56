package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newAudit(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [box]",
		Short: "Show what the relay has done for boxes, and who allowed it",
		Long:  "Show what the relay has done for a box, or for all, and who allowed it. A destroyed box's log stays, under its name.",
		Example: `  agentbox audit
  agentbox audit fix-login --all --json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBoxes,
	}
	all := cmd.Flags().Bool("all", false, "also show model calls and network connections")
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(_ context.Context, args []string) error {
		logs := []store.Log{store.Actions}
		if *all {
			logs = append(logs, store.Traffic)
		}
		events, err := con.events(strings.Join(args, ""), logs)
		if err != nil {
			return err
		}
		return con.printEvents(events, *asJSON)
	})
	return cmd
}

// events takes a reference that is no living box's for the name of a destroyed one.
func (con *console) events(reference string, logs []store.Log) ([]store.Event, error) {
	if reference == "" {
		return con.host.Store.Events("", logs...)
	}
	b, notFound := con.app.Find(reference)
	events, err := con.host.Store.Events(b.ID, logs...)
	if err != nil || notFound == nil {
		return events, err
	}
	events = slices.DeleteFunc(events, func(e store.Event) bool { return e.Name != reference && e.Box != reference })
	if len(events) == 0 {
		return nil, notFound
	}
	return events, nil
}

func (con *console) printEvents(events []store.Event, asJSON bool) error {
	if asJSON {
		return con.printJSON(append([]store.Event{}, events...))
	} else if len(events) == 0 {
		con.say("Nothing has been recorded.")
	}
	var rows [][]string
	for _, e := range events {
		if e.Reason != "" {
			e.Action += ": " + e.Reason
		}
		rows = append(rows, []string{e.Time.Local().Format(time.DateTime), e.Name, e.Kind, e.Outcome, e.Action})
	}
	return con.printTable(rows)
}
