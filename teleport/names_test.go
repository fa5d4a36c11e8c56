package teleport

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
)

func TestWhichTrackingRefsCollideWithTheBoxsBranch(t *testing.T) {
	config := git.Config{{Key: "remote.team/fork.url", Value: "/srv/fork"}}
	for ref, remote := range map[string]string{
		"refs/remotes/origin/agentbox/x":     "origin",
		"refs/remotes/team/fork/agentbox/x":  "team/fork",
		"refs/remotes/origin/old/agentbox/x": "",
		"refs/remotes/origin/agentbox/xy":    "",
		"refs/heads/origin/agentbox/x":       "",
	} {
		want.Equal(t, remoteWithBranch(config, ref, "agentbox/x"), remote)
	}
}
