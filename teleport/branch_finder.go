package teleport

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
)

const (
	localPrefix  = "refs/heads/"
	remotePrefix = "refs/remotes/"
)

// branch is a branch of the host's repository, or of one of its remotes.
type branch struct {
	name string
	// id is empty for a branch that has no commit yet.
	id string
	// remote and merge are its upstream, as in git's configuration. The remote "." is the repository itself.
	remote string
	merge  []string
	// upstream is the host's ref for that upstream, if it has one.
	upstream string
	// onlyRemote is set if it was found as a remote-tracking ref.
	onlyRemote bool
}

// branchFinder looks up branches in the refs and the configuration of a repository.
type branchFinder struct {
	refs   map[string]ref
	config git.Config
}

func newBranchFinder(refs []ref, config git.Config) branchFinder {
	f := branchFinder{refs: map[string]ref{}, config: config}
	for _, r := range refs {
		f.refs[r.name] = r
	}
	return f
}

func (f branchFinder) remotes() []string { return f.config.Subsections("remote", "url") }

// local returns the host's branch of that name, and whether it has a commit.
func (f branchFinder) local(name string) (branch, bool) {
	r, exists := f.refs[localPrefix+name]
	key := "branch." + name + "."
	return branch{name: name, id: r.id, remote: f.config.Get(key + "remote"), merge: f.config.All(key + "merge"), upstream: r.upstream}, exists
}

// current returns the branch that is checked out, if that has a commit.
func (f branchFinder) current() (branch, bool) {
	for _, r := range f.refs {
		if r.current {
			return f.local(strings.TrimPrefix(r.name, localPrefix))
		}
	}
	return branch{}, false
}

// onRemote returns a remote's branch of that name, if the host has fetched it.
func (f branchFinder) onRemote(remote, name string) (branch, bool) {
	for _, refspec := range f.config.All("remote." + remote + ".fetch") {
		source, destination := splitRefspec(refspec)
		if r, exists := f.refs[mapRef(localPrefix+name, source, destination)]; exists && name != "HEAD" {
			return branch{name: name, id: r.id, remote: remote, merge: []string{localPrefix + name}, upstream: r.name, onlyRemote: true}, true
		}
	}
	return branch{}, false
}

// onRemotes lists the branches of that name on all remotes. As in `git switch`, checkout.defaultRemote picks one of several.
func (f branchFinder) onRemotes(name string) (found []branch) {
	if b, exists := f.onRemote(f.config.Get("checkout.defaultremote"), name); exists {
		return []branch{b}
	}
	for _, remote := range f.remotes() {
		if b, exists := f.onRemote(remote, name); exists {
			found = append(found, b)
		}
	}
	return found
}

// trackedBy returns the remote's branch that a remote-tracking ref follows.
func (f branchFinder) trackedBy(tracking string) (branch, bool) {
	for _, remote := range f.remotes() {
		for _, refspec := range f.config.All("remote." + remote + ".fetch") {
			source, destination := splitRefspec(refspec)
			if name, isBranch := strings.CutPrefix(mapRef(tracking, destination, source), localPrefix); isBranch {
				return f.onRemote(remote, name)
			}
		}
	}
	return branch{}, false
}

func splitRefspec(refspec string) (source, destination string) {
	source, destination, _ = strings.Cut(strings.TrimPrefix(refspec, "+"), ":")
	return source, destination
}

// mapRef maps a ref from one side of a refspec to the other. It returns "" if the ref does not match.
func mapRef(name, from, to string) string {
	prefix, suffix, isPattern := strings.Cut(from, "*")
	if !isPattern && name == from {
		return to
	}
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	middle, hasSuffix := strings.CutSuffix(rest, suffix)
	if !isPattern || !hasPrefix || !hasSuffix {
		return ""
	}
	return strings.Replace(to, "*", middle, 1)
}

// mainRemote is origin, or else the preferred remote, or else the first. It is "" if there is none.
func (f branchFinder) mainRemote(preferred string) string {
	remotes := f.remotes()
	for _, name := range slices.Concat([]string{"origin", preferred}, remotes) {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	return ""
}

// localOrOn returns the host's branch of that name, or else the remote's.
func (f branchFinder) localOrOn(remote, name string) (branch, bool) {
	if b, exists := f.local(name); exists {
		return b, true
	}
	return f.onRemote(remote, name)
}

// usualDefaults are the names that a default branch most often has.
var usualDefaults = []string{"main", "master", "trunk"}

// localDefault returns the host's branch for a remote's default branch, or else that one. The host may follow it under
// another usual name, as after the remote has renamed master to main.
func (f branchFinder) localDefault(onRemote branch) branch {
	for _, name := range append([]string{onRemote.name}, usualDefaults...) {
		if b, exists := f.local(name); exists && (name == onRemote.name || b.upstream == onRemote.upstream) {
			return b
		}
	}
	return onRemote
}

// defaultBranch returns the branch that the main remote's HEAD names. Only a clone records that, so the fallbacks are
// the usual names, and then the branch that the repository began on.
func (f branchFinder) defaultBranch(sourceRemote, commonDir string) (branch, bool) {
	remotes := git.NonEmpty(f.mainRemote(sourceRemote), sourceRemote)
	for _, remote := range remotes {
		if head, exists := f.trackedBy(f.refs[remotePrefix+remote+"/HEAD"].target); exists {
			return f.localDefault(head), true
		}
	}
	named := func(name string) (branch, bool) {
		if b, exists := f.localOrOn(f.mainRemote(sourceRemote), name); exists {
			return b, true
		}
		return f.onRemote(sourceRemote, name)
	}
	for _, name := range slices.Concat(git.NonEmpty(f.config.Get("init.defaultbranch")), usualDefaults) {
		if b, exists := named(name); exists {
			return b, true
		}
	}
	if b, exists := named(firstBranch(commonDir)); exists {
		return b, true
	}
	return named("develop")
}

// maxReflog is how much of the start of HEAD's reflog firstBranch reads.
const maxReflog = 256 << 10

// firstBranch returns the branch that the repository's first checkout moved away from, or "".
func firstBranch(commonDir string) string {
	file, err := os.Open(filepath.Join(commonDir, "logs/HEAD"))
	if err != nil {
		return ""
	}
	defer file.Close()
	log, _ := io.ReadAll(io.LimitReader(file, maxReflog)) // The result is only a guess.
	_, move, _ := strings.Cut(string(log), "\tcheckout: moving from ")
	name, _, _ := strings.Cut(move, " ")
	return name
}
