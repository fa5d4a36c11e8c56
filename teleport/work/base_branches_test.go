package work

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestRebasedStartIsNeitherTheBoxsWorkNorMergedUnasked(t *testing.T) {
	t.Parallel()
	f := start(t, `git branch -M main; git checkout -qb topic; work topic; git checkout -q main; work newer
		git remote add origin /nowhere; git update-ref refs/remotes/origin/main main; git checkout -q topic`,
		`work mine; git rebase -q main`)
	f.onHost("git checkout -q main")
	shown := f.review()
	want.Equal(t, shown.changes, "mine.txt: +mine")
	want.Equal(t, shown.notes, "A merge into main would also bring 1 commit that the box did not make, not shown here.")
	commits, err := Log(t.Context(), f.record.Repos[0], false)
	want.OK(t, err)
	want.Equal(t, len(commits), 1)
	f.refuses("merge", "--with-other-commits")

	f.inBox("git rebase -q --onto main HEAD~")
	f.must("merge")
	f.expect("git ls-files '*.txt' | xargs", "mine.txt newer.txt")
}

func TestBaseBranchLandsOnlyWithACommitOfTheBoxs(t *testing.T) {
	t.Parallel()
	const landed = "git for-each-ref --format='%(refname:lstrip=3)' refs/agentbox/x/heads refs/agentbox/x/dropped | xargs"
	f := start(t, `git branch -M main; git checkout -qb topic; work topic`, `git checkout -q main`)
	want.OK(t, f.land())
	f.expect(landed, "heads/agentbox/x")

	// The box's own tracking refs prove nothing.
	f.inBox("work mine; git update-ref refs/remotes/origin/main HEAD; git checkout -q -")
	want.OK(t, f.land())
	f.expect(landed, "heads/agentbox/x heads/main")
	f.expect("git log -1 --format=%s main", "first")
}
