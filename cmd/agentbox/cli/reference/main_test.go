package main

import (
	"os"
	"testing"

	"agentbox/cmd/agentbox/cli"
	"agentbox/e2e/rig/want"
)

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/commands.md")
	want.OK(t, err)
	if string(page) != markdown(cli.Commands()) {
		t.Error("docs/commands.md is out of date: run make reference")
	}
}
