package main

import (
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

func TestGuestLeavesOutTheHostsLibraries(t *testing.T) {
	listed, err := rig.Go(t, "list", "-deps", "./cmd/agentbox-guest").Output()
	want.OK(t, err)
	if !strings.Contains(string(listed), "agentbox/guest\n") {
		t.Fatalf("go list did not name the guest's own package:\n%s", listed)
	}
	hostOnly := []string{
		"agentbox/app", "agentbox/cmd/agentbox", "agentbox/internal/secretscan", "agentbox/internal/store",
		"agentbox/provider", "agentbox/relay", "agentbox/teleport", "agentbox/wizard",
		"charm.land", "github.com/betterleaks", "github.com/charmbracelet", "github.com/docker", "github.com/hetznercloud",
		"github.com/modelcontextprotocol", "github.com/prometheus/client_golang", "go.opentelemetry.io",
	}
	for dependency := range strings.FieldsSeq(string(listed)) {
		for _, prefix := range hostOnly {
			if strings.HasPrefix(dependency+"/", prefix+"/") {
				t.Errorf("the guest imports %s", dependency)
			}
		}
	}
}
