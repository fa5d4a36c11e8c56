package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

func newAudit(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "audit [box]",
		Short: "Show what the relay has done for boxes, and who allowed it",
		Long:  "Show what the relay has done for a box, or for all, and who allowed it. A destroyed box's log stays, under its name.",
		Example: `  agentbox audit
  agentbox audit fix-login --all --json`,
	})
	all := cmd.Flags().Bool("all", false, "also show model calls and network connections")
	return onReference(con, cmd, func(_ context.Context, reference string) error {
		logs := []store.Log{store.Actions}
		if *all {
			logs = append(logs, store.Traffic)
		}
		events, err := con.app.Records.Events(reference, logs...)
		if err != nil {
			return err
		}
		return eventsTable.print(con, events)
	})
}

var eventsTable = table[store.AuditEvent]{
	row: func(e store.AuditEvent) []string {
		if e.Reason != "" {
			e.Action += ": " + strings.ReplaceAll(e.Reason, "\n", "; ")
		}
		return []string{e.Time.Local().Format(time.DateTime), e.Name, e.Kind, e.Outcome, e.Action}
	},
	ifEmpty: "Nothing has been recorded.",
}
