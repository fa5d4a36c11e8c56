package cli

import (
	"context"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

func newApply(con *console) *cobra.Command {
	return con.onResult(&cobra.Command{
		Use:   "apply [box]",
		Short: "Bring a box's changes here as uncommitted edits",
		Long: `Bring a box's changes here, committed or not, as uncommitted edits. Files that you have changed too
are merged. If any would conflict, nothing is changed. "agentbox undo" takes it back.`,
		Example: "  agentbox apply fix-login",
	}, (*box.Connection).Take, func(ctx context.Context, result *work.Result) error {
		con.sayEach(result.Notices)
		applied, err := con.writer().Apply(ctx, result)
		if err != nil {
			return err
		}
		if len(applied.Left) > 0 {
			con.say("The box has thrown away your uncommitted work on %s. It stays here.", text.Some(applied.Left, 10))
		}
		if len(applied.Pointers) > 0 {
			con.say("The box has added or moved the submodule %s. Only `agentbox merge` brings that, once the box has committed it.", text.Some(applied.Pointers, 10))
		}
		return con.printChanges(result, applied.Changes)
	})
}

func (con *console) printChanges(result *work.Result, changes []work.Change) error {
	if len(changes) == 0 {
		con.say("%s has no new changes to bring here.", result.Box.Name)
	}
	var rows [][]string
	for _, change := range changes {
		name := change.Path
		switch {
		case change.Blocked != "":
			name += " (cannot be written: " + change.Blocked + ")"
		case change.ThrownAway:
			name += " (the box has thrown away your uncommitted work)"
		case change.Conflict:
			name += " (changed here too)"
		}
		rows = append(rows, []string{change.Kind, name})
	}
	return con.printTable(rows)
}
