package box

import (
	"path"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

// relayRules are the box's global git settings that send a URL to the remote helper: those of the
// project's remotes and submodules, their neighbours on the same servers, and what SSH would reach.
func relayRules(box store.Box) git.Config {
	var config git.Config
	config.Add("protocol.agentbox.allow", "always")
	for _, repo := range box.Repos {
		for _, remote := range repo.Remotes {
			for _, url := range append([]string{remote.URL}, remote.PushURLs...) {
				config.Add(guestapi.RemoteSetting, url)
			}
		}
	}
	prefixes := []string{"ssh://", "git@"}
	for _, url := range box.GitURLs() {
		// A repository keeps its real URL with a rule of its own, which wins only by being longer.
		if prefix := git.Site(url); prefix != "" {
			prefixes = append(prefixes, prefix)
		} else if len(url) > len("/a") {
			prefixes = append(prefixes, url[:len(url)-1])
		}
		if path.IsAbs(url) {
			prefixes = append(prefixes, "file://"+url[:len(url)-1])
		}
	}
	slices.Sort(prefixes)
	for _, prefix := range slices.Compact(prefixes) {
		config.Add("url.agentbox::"+prefix+".insteadOf", prefix)
	}
	return config
}
