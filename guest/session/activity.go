package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"agentbox/guest/internal/job"
	"agentbox/guest/internal/proc"
	"agentbox/internal/guestapi"
)

// redrawTimeout is longer than a working agent ever goes without redrawing its screen.
const redrawTimeout = 5 * time.Second

// Activity reports which sessions are busy, and how long ago a session, a task, a job or the host (lastUsed) last did anything.
func Activity(ctx context.Context, request guestapi.IdleRequest, units []guestapi.Unit, lastUsed time.Time) (guestapi.Activity, error) {
	panes, err := listPanes(ctx)
	if err != nil {
		return guestapi.Activity{}, err
	}
	now := time.Now()
	processes := proc.ReadTree()
	activity := guestapi.Activity{Sessions: map[string]bool{}}
	moments := []time.Time{lastUsed}
	for _, pane := range panes {
		if pane.isBusy(processes, request) {
			pane.lastActive = now
		}
		activity.Sessions[pane.session] = activity.Sessions[pane.session] || now.Sub(pane.lastActive) < redrawTimeout
		moments = append(moments, pane.lastActive)
	}
	for _, unit := range units {
		if unit.Kind == guestapi.Task && unit.State == guestapi.Running {
			moments = append(moments, now)
		} else if unit.Kind == guestapi.Task {
			moments = append(moments, unit.Since)
		}
	}
	for _, dir := range job.All() {
		if exited, err := job.ExitTime(dir); err == nil {
			moments = append(moments, exited)
		} else if pid, err := job.PID(dir); err == nil && len(processes[pid]) > 0 {
			moments = append(moments, now)
			activity.Job = true
		}
	}
	activity.Idle = max(0, now.Sub(slices.MaxFunc(moments, time.Time.Compare)))
	return activity, nil
}

// pane is a terminal in tmux. Its process runs Launch, and its child is the session's program.
type pane struct {
	session    string
	pid        int
	lastActive time.Time
}

func listPanes(ctx context.Context) (panes []pane, err error) {
	lines, err := tmuxList(ctx, "list-panes", "-a", "-F", "#{pane_pid} #{window_activity} #{session_name}")
	for line := range lines {
		var p pane
		var second int64
		if _, err := fmt.Sscan(line, &p.pid, &second, &p.session); err != nil {
			return nil, fmt.Errorf("read tmux's list of panes: %w", err)
		}
		p.lastActive = time.Unix(second+1, 0) // tmux rounds down.
		panes = append(panes, p)
	}
	return panes, err
}

// isBusy reports whether the pane's program is working, even if it draws nothing. An agent runs each tool call in a new
// process session, but not its long-lived servers. A shell puts the command that it waits for in the foreground.
func (p pane) isBusy(processes proc.Tree, request guestapi.IdleRequest) bool {
	for _, program := range processes[p.pid] {
		descendants := processes.Descendants(program.PID)
		runsCommand := slices.ContainsFunc(descendants, func(d procfs.ProcStat) bool {
			return d.Session != program.Session || d.PID == d.TPGID
		})
		unknownWithChild := p.session == request.UnknownAgent && len(descendants) > 0
		if runsCommand || unknownWithChild || p.session == request.Headless {
			return true
		}
	}
	return false
}
