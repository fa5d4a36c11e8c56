package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/app/box/doctor"
	"agentbox/app/queue"
	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/relay"
	"agentbox/schema"
	"agentbox/teleport/work"
)

func TestPromises(t *testing.T) {
	present := want.Keys(map[string]any{
		"json approvals": relay.Question{}, "json audit": store.AuditEvent{}, "json checkpoint": app.CheckpointInfo{}, "json config": schema.Setting{},
		"json doctor": doctor.Finding{}, "json download": work.Change{}, "json inbox": queue.Report{}, "json log": work.Commit{},
		"json ls": app.BoxInfo{}, "json prune": box.Orphan{}, "json relay": app.RelayStatus{}, "json run": app.RunResult{}, "json services": guestapi.Unit{},
		"json status": statusView{}, "json status --tasks": queue.Step{}, "json top": loadView{}, "json transcript": agent.Entry{},
		"json usage": app.Tally{}, "json validate": validation{}, "json ls --saved": savedView{},
		"json uninstall": box.Installed{}, "json doctor --report": doctor.Section{},
	})
	for _, key := range schema.SettingKeys() {
		present = append(present, "setting "+key)
		if strings.HasPrefix(key, "kubernetes.") {
			want.Documented(t, "kubernetes.md", key)
		} else {
			want.Documented(t, "settings.md", key)
		}
	}

	// These are the commands and flags of docs/commands.md, which has a test of its own. Hidden ones are not promised.
	visitCommands(Commands(), func(cmd *cobra.Command) {
		present = append(present, cmd.CommandPath())
		for _, alias := range cmd.Aliases {
			present = append(present, cmd.Parent().CommandPath()+" "+alias)
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden {
				return
			}
			present = append(present, cmd.CommandPath()+" --"+f.Name)
			if f.Shorthand != "" {
				present = append(present, cmd.CommandPath()+" -"+f.Shorthand+" --"+f.Name)
			}
		})
	})
	want.Promised(t, present)
}
