package teleport

import (
	"fmt"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestBaseBranchesAddNoCommit(t *testing.T) {
	home := useTestHome(t)
	const feature = "; git checkout -qb feature; work feature"
	for name, c := range map[string]struct {
		setup   string
		options Options
		// bases gives each base branch with its commit's subject. behind is one whose commits stay on the host.
		bases, behind string
	}{
		"on main":             {setup: "cloned; work mine", bases: "main=mine"},
		"on a feature":        {setup: "cloned" + feature, bases: "feature=feature main=second"},
		"on the user's":       {setup: "cloned" + feature, options: Options{Use: "feature"}, bases: "main=second"},
		"detached":            {setup: "cloned; git checkout -q HEAD~", bases: "main=second"},
		"main is behind":      {setup: "cloned" + feature + "; git branch -f main main~", bases: "feature=feature main=first"},
		"main is only remote": {setup: "cloned stable" + feature + "; git branch -qD stable", bases: "feature=feature stable=second"},
		"main is ahead": {
			setup: "cloned; work shared" + feature + "; git checkout -q main; work private; git checkout -q feature",
			bases: "feature=feature main=shared", behind: "main",
		},
		"main has merged its upstream": {
			setup: "cloned; work shared" + feature + `; git update-ref refs/remotes/origin/main origin/theirs
				git checkout -q main; git merge -q --no-edit origin/main; git checkout -q feature`,
			bases: "feature=feature main=shared", behind: "main",
		},
		"unrelated main":  {setup: "git init -qb main; work first; git checkout -q --orphan pages; work pages", bases: "pages=pages", behind: "main"},
		"no remote":       {setup: "git init -qb stable; work first" + feature, bases: "feature=feature stable=first"},
		"another name":    {setup: "cloned main; git branch -m master" + feature, bases: "feature=feature master=second"},
		"no remote HEAD":  {setup: "cloned trunk; git remote set-head -d origin" + feature, bases: "feature=feature trunk=second"},
		"unborn":          {setup: "cloned; git checkout -q --orphan fresh", bases: "main=second"},
		"local upstream":  {setup: "cloned; git checkout -qb lower; work lower; git checkout -q --track -b upper", bases: "upper=lower main=second lower=lower"},
		"within depth":    {setup: "git init -qb main; work first" + feature, options: Options{Depth: 2}, bases: "feature=feature main=first"},
		"beyond depth":    {setup: "git init -qb main; work first" + feature, options: Options{Depth: 1}, bases: "feature=feature"},
		"behind by depth": {setup: "cloned" + feature + "; git branch -f main main~", options: Options{Depth: 1}, bases: "feature=feature main=second"},
		"name clashes":    {setup: "cloned agentbox; git branch -m mine", bases: "mine=second"},
		"folder clashes":  {setup: "cloned; git branch -m main/mine", bases: "main/mine=second"},
	} {
		t.Run(name, func(t *testing.T) {
			app := home.Mkdir(name).Mkdir("app")
			app.Sh(cloned + c.setup)
			_, k, err := scanTop(t, app, c.options)
			want.OK(t, err)
			var bases []string
			for _, b := range k.history.refs.bases {
				bases = append(bases, b.name+"="+subjectOf(app, b.id))
			}
			want.Equal(t, strings.Join(bases, " "), c.bases)
			want.Equal(t, strings.Join(k.history.refs.shortened, " "), c.behind)
		})
	}
}

func TestWhereABoxPullsAndPushes(t *testing.T) {
	app := useTestHome(t).Mkdir("app")
	app.Sh(cloned + `cloned; git remote add up ../origin; git fetch -q up; git checkout -qb topic; cp .git/config ../config`)
	for _, c := range []struct {
		setup, use string
		pull, push string
	}{
		{pull: " []", push: "current "},
		{setup: "git branch -qu origin/theirs; git config push.default upstream", pull: "origin [refs/heads/theirs]", push: "current "},
		{setup: "git branch -qu up/main", pull: "up [refs/heads/main]", push: "current up"},
		{setup: "git branch -qu up/main; git config remote.pushDefault origin", pull: "up [refs/heads/main]", push: "current origin"},
		{setup: "git branch -qu origin/main; git config branch.topic.pushRemote up", pull: "origin [refs/heads/main]", push: "current up"},
		{setup: "git branch -qu main", pull: ". [refs/heads/main]", push: "current origin"},
		{setup: "git branch -qu main; git config branch.topic.remote gone", pull: " []", push: "current origin"},
		{
			setup: "git branch -qu main; git config branch.topic.remote https://me:secret@example.com/fork",
			pull:  "https://example.com/fork [refs/heads/main]", push: "current origin",
		},
		{setup: "git branch -qu origin/theirs", use: "topic", pull: "origin [refs/heads/theirs]", push: "simple "},
		{setup: "git branch -qu origin/theirs; git config push.default upstream", use: "topic", pull: "origin [refs/heads/theirs]", push: "upstream "},
	} {
		app.Sh("cp ../config .git/config\n" + c.setup)
		_, k, err := scanTop(t, app, Options{Use: c.use})
		want.OK(t, err)
		config := k.manifest.Config
		want.Equal(t, fmt.Sprint(config.Get("branch."+k.Branch+".remote"), " ", config.All("branch."+k.Branch+".merge")), c.pull)
		want.Equal(t, config.Get("push.default")+" "+config.Get("remote.pushdefault"), c.push)
	}
}
