package work

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/teleport/landing"
)

func TestRebasedStartIsNeitherTheBoxsWorkNorMergedUnasked(t *testing.T) {
	t.Parallel()
	f := start(t, `git branch -M main; git checkout -qb topic; work topic; git checkout -q main; work newer
		git remote add origin /nowhere; git update-ref refs/remotes/origin/main main; git checkout -q topic`,
		`work mine; git rebase -q main`)
	f.onHost("git checkout -q main")
	shown := f.review()
	want.Equal(t, shown.changes, "mine.txt: +mine")
	want.Equal(t, shown.notes, "A merge into main would also bring 1 commit that the box did not make, not shown here. It asks first about the 1 that the box started from.")
	commits, err := Log(t.Context(), f.record.Repos[0], false)
	want.OK(t, err)
	want.Equal(t, len(commits), 1)
	f.refuses("merge", "no review has shown:\n  "+f.onHost("git log -1 --format='%h %s' topic")+"\n", "--with-other-commits")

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

// listAtRemote records what the relay would see at origin, if a branch there were at a commit of the box.
func (f *fixture) listAtRemote(branch, revision string) {
	f.t.Helper()
	refs := map[string]string{"refs/heads/" + branch: f.inBox("git rev-parse " + revision)}
	want.OK(f.t, landing.RecordPublished(f.t.Context(), f.record.Repos[0], "origin", refs))
}

// follows gives the host's branch an upstream on origin.
const follows = `git remote add origin /nowhere
	follow() { git update-ref refs/remotes/origin/$1 $2; git branch -qu origin/$1; }
`

func TestPulledCommitIsHiddenUnlessTheBoxMadeIt(t *testing.T) {
	t.Parallel()
	f := start(t, follows+`follow main HEAD`, `work theirs`)
	f.listAtRemote("main", "HEAD")
	f.inBox("work pushed")
	want.OK(t, f.land())
	f.inBox("work later")
	want.OK(t, f.land())
	shown := f.review().changes
	want.Equal(t, strings.Contains(shown, "theirs"), false)
	want.Equal(t, strings.Contains(shown, "pushed"), true)

	f.listAtRemote("main", "HEAD~")
	want.Equal(t, f.review().changes, shown)
}

func TestPulledCommitsAreNotMergedUnaskedIntoAnotherBranch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onHost string
		asks   bool
	}{
		"the branch that it started from": {onHost: "true"},
		"a branch with the same upstream": {onHost: "git checkout -qb second --track origin/feat"},
		"a branch with another upstream":  {onHost: "git checkout -q main", asks: true},
		"a branch with none":              {onHost: "git checkout -q --no-track -b loose", asks: true},
		"an upstream that has them":       {onHost: "git checkout -q main; git update-ref refs/remotes/origin/main agentbox/x~"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, follows+`git branch -M main; follow main HEAD; git checkout -qb feat; follow feat HEAD`, `work theirs`)
			f.listAtRemote("feat", "HEAD")
			f.inBox("work mine")
			want.OK(t, f.land())
			f.onHost(c.onHost)
			shown := f.review()
			want.Equal(t, shown.changes, "mine.txt: +mine")
			want.Equal(t, strings.Contains(shown.notes, "It asks first"), c.asks)
			if c.asks {
				f.refuses("merge", "has pulled 1 commit", f.inBox("git log -1 --format='%h %s' HEAD~"), "--with-other-commits")
				f.answer(true, "true")
			}
			f.must("merge")
			f.expect("git ls-files '*.txt' | xargs", "mine.txt theirs.txt")
		})
	}
}

func TestCommitsOnAnotherBoxsBranchAreReviewed(t *testing.T) {
	t.Parallel()
	f := start(t, follows+`work fetched; follow agentbox/other HEAD; git reset -q --hard HEAD~`, `git merge -q origin/agentbox/other`)
	want.Equal(t, f.review().changes, "fetched.txt: +fetched")

	f.inBox("git reset -q --hard HEAD~; work pulled")
	f.listAtRemote("agentbox/other", "HEAD")
	want.Equal(t, f.review().changes, "pulled.txt: +pulled")
}

func TestBranchThatHasOnlyPulledIsRemoved(t *testing.T) {
	t.Parallel()
	f := start(t, follows+`work theirs; follow main HEAD; git reset -q --hard HEAD~`, `git merge -q origin/main`)
	want.OK(t, f.land())
	remains, err := landing.Release(t.Context(), f.record.Repos[0])
	want.OK(t, err)
	want.Equal(t, remains, false)
}
