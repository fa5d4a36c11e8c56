package teleport

import (
	"fmt"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
	"agentbox/internal/store"
)

func TestTipsAreTheCommitsThatAreNoOnesParent(t *testing.T) {
	got := tipsOf([]string{"merge left right", "left base", "right base", "alone base", "root"})
	want.Equal(t, fmt.Sprint(got), "[merge alone root]")
}

func TestWhichTrackingRefsTakeABoxsName(t *testing.T) {
	k := &checkout{Repo: store.Repo{Branch: "agentbox/x"}, config: git.Config{{Key: "remote.team/fork.url", Value: "/srv/fork"}}}
	for ref, remote := range map[string]string{
		"refs/remotes/origin/agentbox/x":     "origin",
		"refs/remotes/team/fork/agentbox/x":  "team/fork",
		"refs/remotes/origin/old/agentbox/x": "",
		"refs/remotes/origin/agentbox/xy":    "",
		"refs/heads/origin/agentbox/x":       "",
	} {
		want.Equal(t, k.remoteWithBranch(ref), remote)
	}
}

func TestNotedCommitsForgetTheOldestPastTheLimit(t *testing.T) {
	repo := store.Repo{CommonDir: t.TempDir(), Refs: privateRefs + "x"}
	var ids []string
	for i := range maxNoted + 1 {
		ids = append(ids, fmt.Sprintf("%040x", i+1))
	}
	want.OK(t, addNoted(repo, ownTips, ids[:maxNoted]...))
	want.OK(t, addNoted(repo, ownTips, ids[maxNoted]))
	noted, err := readNoted(repo, ownTips)
	want.OK(t, err)
	want.Equal(t, slices.Equal(noted, ids[maxNoted/2:]), true)
}
