package guest

import (
	"testing"

	"agentbox/internal/guestapi"
)

func TestASilentPaneWorksOnlyWhileItWaitsForACommand(t *testing.T) {
	const holder, program, child = 10, 11, 12
	server := []kin{{pid: child, session: holder, foreground: holder}}
	for name, c := range map[string]struct {
		children []kin
		request  guestapi.IdleRequest
		want     bool
	}{
		"at its prompt":                {},
		"with a server that it keeps":  {children: server},
		"in a tool call":               {children: []kin{{pid: child, session: child, foreground: -1}}, want: true},
		"in a shell's command":         {children: []kin{{pid: child, session: holder, foreground: child}}, want: true},
		"headless":                     {request: guestapi.IdleRequest{Headless: "agent"}, want: true},
		"beside a headless one":        {request: guestapi.IdleRequest{Headless: "other"}},
		"unfamiliar and alone":         {request: guestapi.IdleRequest{Unfamiliar: "agent"}},
		"unfamiliar, with any program": {children: server, request: guestapi.IdleRequest{Unfamiliar: "agent"}, want: true},
	} {
		processes := processTree{holder: {{pid: program, session: holder, foreground: holder}}, program: c.children}
		if got := (pane{session: "agent", pid: holder}).works(processes, c.request); got != c.want {
			t.Errorf("%s: works is %t", name, got)
		}
	}
}
