package teleport

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

// cloned makes a clone of a repository with the branches main and theirs.
const cloned = `export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=maintenance.auto GIT_CONFIG_VALUE_0=false
work() { git commit -q --allow-empty -m "$1"; }
cloned() {
	git init -qb "${1:-main}" ../origin
	(cd ../origin; work first; work second; git checkout -qb theirs; work theirs; git checkout -q -)
	git clone -q ../origin .
}
`

// scanTop scans a project, and returns the capture and its top repository.
func scanTop(t *testing.T, app rig.Dir, options Options) (*Capture, *checkout, error) {
	project, err := Locate(t.Context(), app.Path)
	want.OK(t, err)
	options.Name = "box"
	c, err := Scan(t.Context(), store.At(app.Join("../state")), project, options)
	if err != nil {
		return nil, nil, err
	}
	return c, c.checkouts[0], nil
}

func subjectOf(app rig.Dir, commit string) string {
	return app.Run("git", "log", "-1", "--format=%s", commit)
}

func TestStartTakesWhatGitSwitchTakes(t *testing.T) {
	app := useTestHome(t).Mkdir("app")
	app.Sh(cloned + `cloned
		git checkout -qb earlier; work earlier; git checkout -q main; git tag earlier main~; git tag v1 main~
		git remote add fork ../origin; git -C ../origin branch shared theirs; git fetch -q --all
		git update-ref -d refs/remotes/fork/theirs
		git config --add remote.fork.fetch refs/heads/mapped:refs/remotes/elsewhere; git update-ref refs/remotes/elsewhere main~`)
	for _, c := range []struct {
		from, use string
		// starts is the commit's subject, the branch that the box starts from, and that one's upstream.
		starts, says string
	}{
		{from: "theirs", starts: "theirs theirs refs/remotes/origin/theirs"},
		{use: "theirs", starts: "theirs theirs refs/remotes/origin/theirs"},
		{use: "mapped", starts: "first mapped refs/remotes/elsewhere"},
		{from: "origin/theirs", starts: "theirs theirs refs/remotes/origin/theirs"},
		{from: "origin", starts: "second main refs/remotes/origin/main"},
		{from: "@{u}", starts: "second main refs/remotes/origin/main"},
		{from: "HEAD", starts: "second main refs/remotes/origin/main"},
		{from: "-", starts: "earlier earlier "},
		{use: "@{-1}", starts: "earlier earlier "},
		{from: "earlier", starts: "earlier earlier "},
		{from: "v1", starts: "first  "},
		{from: ":/first", starts: "first  "},
		{from: "origin/theirs...", starts: "second  "},
		{from: "shared", says: "several remotes have a branch shared: origin and fork\nName one, as in `--from-branch origin/shared`"},
		{use: "shared", says: "`git branch shared origin/shared`"},
		{use: "origin/theirs", says: "Use `-b theirs`"},
		{use: "thiers", says: "no branch thiers here. Did you mean theirs?"},
		{from: "ea", says: "Did you mean earlier?"},
		{from: "@{-9}", says: "no record of an earlier branch"},
		{from: "main^{tree}", says: "no branch, tag or commit"},
		{from: "--all", says: "is not a branch or revision"},
		{from: strings.Repeat("x", maxRevision+1), says: "at most 1000 bytes"},
	} {
		_, k, err := scanTop(t, app, Options{From: c.from, Use: c.use})
		if c.says != "" {
			want.Says(t, err, c.says)
			continue
		}
		want.OK(t, err)
		want.Equal(t, subjectOf(app, k.Start)+" "+k.source.name+" "+k.source.upstream, c.starts)
		want.Equal(t, k.Branch == k.source.name, c.use != "")
	}

	app.Sh("git config checkout.defaultRemote fork")
	_, k, err := scanTop(t, app, Options{Use: "shared"})
	want.OK(t, err)
	want.Equal(t, k.source.remote, "fork")
}

func TestMapRefWorksInBothDirections(t *testing.T) {
	part := rapid.StringMatching(`[ab/]{0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		source := "refs/heads/" + part.Draw(t, "prefix") + "*" + part.Draw(t, "suffix")
		name := strings.Replace(source, "*", part.Draw(t, "middle"), 1)
		tracking := mapRef(name, source, "refs/remotes/origin/*")
		if back := mapRef(tracking, "refs/remotes/origin/*", source); back != name {
			t.Fatalf("%s became %q, and then %q", name, tracking, back)
		}
	})
}
