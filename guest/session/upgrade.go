package session

import (
	"context"
	"fmt"
	"syscall"

	"agentbox/guest/internal/proc"
	"agentbox/internal/ondisk"
)

// noSuspendMark is the tmux option that is set on a session which must not get Ctrl+Z.
const noSuspendMark = "@no-suspend"

// repairOlderPanes protects the agents that were started before an upgrade, by a guest that ran them in the pane's own
// process group. Nothing can tell when such an agent suspends itself. So it is continued once, and tmux drops its Ctrl+Z.
func repairOlderPanes(ctx context.Context) error {
	if !ondisk.Exists(tmuxSocket) {
		return nil
	}
	panes, err := listPanes(ctx)
	if err != nil {
		return err
	}
	processes := proc.ReadTree()
	for _, p := range panes {
		programs := processes[p.pid]
		if !hasHooks(p.session) || len(programs) == 0 || programs[0].PGRP != p.pid {
			continue
		}
		_, err := tmux(ctx, "", "set-option", "-t", paneOf(p.session), noSuspendMark, "yes", ";",
			"bind-key", "-n", "C-z", "if-shell", "-F", "#{?"+noSuspendMark+",0,1}", "send-keys C-z")
		if err != nil {
			return err
		}
		if err := syscall.Kill(-p.pid, syscall.SIGCONT); err != nil {
			return fmt.Errorf("continue %s: %w", p.session, err)
		}
	}
	return nil
}
