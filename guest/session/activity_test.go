package session

import (
	"testing"

	"github.com/prometheus/procfs"

	"agentbox/guest/internal/proc"
	"agentbox/internal/guestapi"
)

func TestASilentPaneIsBusyOnlyWhileItWaitsForACommand(t *testing.T) {
	const (
		holder  = 10
		program = 11
		child   = 12
	)
	server := []procfs.ProcStat{{PID: child, Session: holder, TPGID: holder}}
	for name, c := range map[string]struct {
		children []procfs.ProcStat
		request  guestapi.IdleRequest
		want     bool
	}{
		"at its prompt":                {},
		"with a server that it keeps":  {children: server},
		"in a tool call":               {children: []procfs.ProcStat{{PID: child, Session: child, TPGID: -1}}, want: true},
		"in a shell's command":         {children: []procfs.ProcStat{{PID: child, Session: holder, TPGID: child}}, want: true},
		"headless":                     {request: guestapi.IdleRequest{Headless: "agent"}, want: true},
		"beside a headless one":        {request: guestapi.IdleRequest{Headless: "other"}},
		"unfamiliar and alone":         {request: guestapi.IdleRequest{UnknownAgent: "agent"}},
		"unfamiliar, with any program": {children: server, request: guestapi.IdleRequest{UnknownAgent: "agent"}, want: true},
	} {
		processes := proc.Tree{holder: {{PID: program, Session: holder, TPGID: holder}}, program: c.children}
		if got := (pane{session: "agent", pid: holder}).isBusy(processes, c.request); got != c.want {
			t.Errorf("%s: isBusy is %t", name, got)
		}
	}
}
