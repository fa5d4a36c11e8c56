package guest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"agentbox/internal/guestapi"
)

// drawPause is longer than a working agent ever leaves its screen as it is.
const drawPause = 5 * time.Second

// presence knows when the host last had a terminal, a command or a connection open in the box.
type presence struct {
	mu   sync.Mutex
	open int
	last time.Time
}

var visitors = presence{last: time.Now()}

// during counts the box as in use while serve runs.
func (p *presence) during(serve func()) {
	p.add(1)
	defer p.add(-1)
	serve()
}

func (p *presence) add(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = p.open + n
	p.last = time.Now()
}

func (p *presence) lastSeen() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open > 0 {
		return time.Now()
	}
	return p.last
}

func (s *services) idleness(ctx context.Context, request guestapi.IdleRequest) (guestapi.Activity, error) {
	panes, err := listPanes(ctx)
	if err != nil {
		return guestapi.Activity{}, err
	}
	now := time.Now()
	processes := readProcessTree()
	activity := guestapi.Activity{Sessions: map[string]bool{}}
	moments := []time.Time{visitors.lastSeen()}
	for _, pane := range panes {
		if pane.works(processes, request) {
			pane.drawn = now
		}
		activity.Sessions[pane.session] = activity.Sessions[pane.session] || now.Sub(pane.drawn) < drawPause
		moments = append(moments, pane.drawn)
	}
	for _, unit := range s.Units() {
		if unit.Kind == guestapi.Task && unit.State == guestapi.Running {
			moments = append(moments, now)
		} else if unit.Kind == guestapi.Task {
			moments = append(moments, unit.Since)
		}
	}
	for _, dir := range jobDirs() {
		if ended, err := os.Stat(dir + "/code"); err == nil {
			moments = append(moments, ended.ModTime())
		} else if pid, err := readNumber(dir + "/pid"); err == nil && len(processes[pid]) > 0 {
			moments = append(moments, now)
			activity.Job = true
		}
	}
	activity.Idle = max(0, now.Sub(slices.MaxFunc(moments, time.Time.Compare)))
	return activity, nil
}

// pane is a terminal in tmux. Its process is hold.sh, whose child is the session's program.
type pane struct {
	session string
	pid     int
	drawn   time.Time
}

func listPanes(ctx context.Context) (panes []pane, err error) {
	out, err := tmux(ctx, "", "list-panes", "-a", "-F", "#{pane_pid} #{window_activity} #{session_name}")
	if _, noServer := errors.AsType[*exec.ExitError](err); noServer {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		var p pane
		var second int64
		if _, err := fmt.Sscan(line, &p.pid, &second, &p.session); err != nil {
			return nil, fmt.Errorf("read tmux's list of panes: %w", err)
		}
		p.drawn = time.Unix(second+1, 0) // tmux rounds down.
		panes = append(panes, p)
	}
	return panes, nil
}

// works reports whether the pane is busy even if it draws nothing. Agents run each tool call in a session
// of its own, unlike the servers that they keep, and a shell gives the terminal to the command that it waits for.
func (p pane) works(processes processTree, request guestapi.IdleRequest) bool {
	for _, program := range processes[p.pid] {
		started := processes.below(program.pid)
		if p.session == request.Headless || p.session == request.Unfamiliar && len(started) > 0 ||
			slices.ContainsFunc(started, func(k kin) bool { return k.session != program.session || k.pid == k.foreground }) {
			return true
		}
	}
	return false
}
