package workspace

import (
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
)

func TestRenamedBranchKeepsTheUpstreamOfItsStart(t *testing.T) {
	home := rig.NewWorld(t).Home
	const setup = `git init -qb old; git commit -q --allow-empty -m start; git commit -q --allow-empty -m mine
		git remote add origin /nowhere; git config branch.old.remote origin
		`
	const branches = `git for-each-ref --format='%(refname:short) %(subject) %(upstream:short)' refs/heads; git config push.default || true`
	for name, c := range map[string]struct{ config, keepAt, after string }{
		"as it began": {config: "git config branch.old.merge refs/heads/main", after: "new mine origin/main"},
		"after push -u": {
			config: "git config branch.old.merge refs/heads/old; git config agentbox.start.remote origin; git config agentbox.start.merge refs/heads/main",
			after:  "new mine origin/main",
		},
		"after a first push": {config: "git config branch.old.merge refs/heads/old", after: "new mine "},
		"the user's branch": {
			config: "git config branch.old.merge refs/heads/old", keepAt: "HEAD~",
			after: "new mine origin/old\nold start origin/old\ncurrent",
		},
	} {
		dir := home.Mkdir(name)
		dir.Sh(setup + c.config)
		repo := git.Repo{Dir: dir.Path, Environ: dir.Command("git").Env}
		want.OK(t, renameBranch(t.Context(), repo, repoapi.BranchRename{From: "old", To: "new", KeepAt: c.keepAt}))
		want.Equal(t, dir.Sh(branches), c.after)
	}
}
