package teleport

import (
	"cmp"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
)

// configurePull gives the box's branch the upstream of the branch that it starts from, and each base branch its own.
func configurePull(k *checkout) {
	config := &k.manifest.Config
	for _, b := range k.history.refs.bases {
		addUpstream(k, "branch."+b.name, b)
	}
	addUpstream(k, "branch."+k.Branch, k.source)
	if !k.Owned {
		return
	}
	addUpstream(k, repoapi.StartUpstream, k.source)
	// Git refuses to pull into a branch that has commits of its own until it is told how. A merge needs no force push afterwards.
	if k.config.Get("pull.rebase") == "" && k.config.Get("pull.ff") == "" {
		config.Add("pull.rebase", "false")
	}
}

// addUpstream writes a branch's upstream into a section of the box's configuration. It leaves out one that the box
// cannot reach.
func addUpstream(k *checkout, section string, b branch) {
	remote := b.remote
	switch {
	case len(b.merge) == 0:
		return
	case remote == ".":
		if k.history.refs.baseRefs()[b.upstream] == "" && b.upstream != localPrefix+k.Branch {
			return
		}
	case hasRemote(k.Remotes, remote):
	case git.IsPath(remote):
		return
	default:
		// `gh pr checkout` names a contributor's fork by its URL.
		remote = git.StripCredentials(k.config.Rewrite(remote))
	}
	config := &k.manifest.Config
	config.Add(section+".remote", remote)
	for _, merge := range b.merge {
		config.Add(section+".merge", merge)
	}
	if rebase := k.config.Get("branch." + b.name + ".rebase"); rebase != "" {
		config.Add(section+".rebase", rebase)
	}
}

// configurePush makes a bare `git push` go to the same remote as on the host. From a branch that agentbox made, it goes
// to the branch of the same name there, whatever the upstream is.
func configurePush(k *checkout, finder branchFinder) {
	config := &k.manifest.Config
	mode := "current"
	if !k.Owned && hasRemote(k.Remotes, k.source.remote) {
		mode = cmp.Or(k.config.Get("push.default"), "simple")
	}
	config.Add("push.default", mode)
	config.Add("push.autosetupremote", "true")

	candidates := []string{k.config.Get("branch." + k.source.name + ".pushremote"), k.config.Get("remote.pushdefault"), k.source.remote, finder.mainRemote("")}
	i := slices.IndexFunc(candidates, func(name string) bool { return hasRemote(k.Remotes, name) })
	// Git would otherwise push to the upstream's remote, or to origin.
	if i >= 0 && (candidates[i] != "origin" || cmp.Or(k.source.remote, "origin") != "origin") {
		config.Add("remote.pushdefault", candidates[i])
	}
}
