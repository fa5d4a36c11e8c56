package teleport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// ref is a ref on the host that affects the capture.
type ref struct {
	name, id string
	// target is what a symbolic ref points at.
	target string
	// current marks the branch that is checked out. upstream is a branch's remote-tracking ref, or empty.
	current  bool
	upstream string
}

func readRefs(ctx context.Context, repo store.Repo) ([]ref, error) {
	out, err := repo.Git().Pipe(ctx, nil, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(symref)%00%(HEAD)%00%(upstream)%00%(objecttype)",
		"refs/heads", "refs/remotes", "refs/replace", repo.Refs)
	var refs []ref
	for _, line := range git.Split(out, '\n') {
		f := strings.Split(line, "\x00")
		if f[5] == "commit" {
			refs = append(refs, ref{name: f[0], id: f[1], target: f[2], current: f[3] == "*", upstream: f[4]})
		}
	}
	return refs, err
}

// operationRefs and operationFiles are what git keeps during a merge, a cherry-pick or a revert.
var (
	operationRefs  = []string{"CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_AUTOSTASH"}
	operationFiles = []string{"MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "SQUASH_MSG", "sequencer/head", "sequencer/abort-safety", "sequencer/todo"}
)

// startAtRevision starts the box from what the user has named.
func (c *Capture) startAtRevision(ctx context.Context, k *checkout, finder branchFinder, want request) error {
	start, err := resolveStart(ctx, k.Git(), finder, want.revision, !k.Owned)
	if err != nil {
		return err
	}
	k.source = start.branch
	k.Upstream = k.source.upstream
	if !k.Owned {
		k.Branch = k.source.name
	}
	if !k.Owned && k.source.onlyRemote {
		for name := range text.Under(finder.refs, localPrefix) {
			if namesClash(name, k.Branch) {
				return fmt.Errorf("git cannot make the branch %s beside your branch %s\nRename yours with `git branch -m`, or use --from-branch",
					text.Line(k.Branch), text.Line(name))
			}
		}
		upstream := strings.TrimPrefix(k.source.upstream, remotePrefix)
		c.notice("The box's commits land on a new branch %s, made from %s. To pull into it here, first run `%s`.",
			text.Line(k.Branch), text.Line(upstream), text.Line(text.Quote("git", "branch", "-u", upstream, k.Branch)))
	}
	want.commit = start.commit
	return k.readHeads(ctx, want)
}

// findCurrentBranch makes the branch that is checked out the source, if the box starts at its tip.
func (k *checkout) findCurrentBranch(ctx context.Context, finder branchFinder) error {
	if current, exists := finder.current(); exists && current.id == k.Start {
		k.source = current
		k.Upstream = current.upstream
	}
	if k.Start != "" || k.Plain {
		return nil
	}
	// A clone of an empty repository has an upstream, though no commit.
	head, err := k.Git().Output(ctx, "symbolic-ref", "HEAD")
	k.source, _ = finder.local(strings.TrimPrefix(head, localPrefix))
	return err
}

// readHeads finds the commit to start from, and the operation that is in progress on it.
func (k *checkout) readHeads(ctx context.Context, want request) error {
	start := cmp.Or(want.commit, "HEAD")
	heads, err := git.LookupObjects(ctx, k.Git(), append([]string{"HEAD", start + "^{commit}"}, operationRefs...)...)
	if err != nil {
		return err
	}
	k.Start = heads[1].ID
	k.atHead = k.Start == heads[0].ID && !want.committed
	if k.Start == "" && want.commit != "" {
		return fmt.Errorf("there is no branch, tag or commit %s here\nIf it is on a remote, fetch it first", want.commit)
	} else if !k.atHead {
		return nil
	}

	for i, name := range operationRefs {
		if id := heads[2+i].ID; id != "" {
			k.manifest.Refs[name] = id
			k.history.operation = append(k.history.operation, id)
		}
	}
	if err := k.readOperation(ctx); err != nil {
		return err
	}
	return k.addRecorded(ctx, want.recorded)
}

// recordedCommits are the commits that HEAD and the index have for a submodule that has changed.
func recordedCommits(status []git.Change, submodule string) []string {
	for _, c := range status {
		if !c.Untracked() && c.Path() == submodule {
			return c.Commits()
		}
	}
	return nil
}

// addRecorded also sends those of the commits that the host has, so that the box can reset the submodule to one, or
// merge the sides of a conflict.
func (k *checkout) addRecorded(ctx context.Context, commits []string) error {
	existing, err := git.ExistingIDs(ctx, k.Git().WithEnv("GIT_NO_LAZY_FETCH=1"), commits...)
	k.history.operation = append(k.history.operation, slices.DeleteFunc(existing, func(id string) bool { return id == k.Start })...)
	return err
}

func (k *checkout) readOperation(ctx context.Context) error {
	for _, unfinished := range [][2]string{{"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"rebase-merge", "rebase"}} {
		if ondisk.Exists(filepath.Join(k.GitDir, unfinished[0])) {
			return fmt.Errorf("a git %s is in progress, which cannot be moved to a new branch\n"+
				"Finish it with `git %[1]s --continue`, or drop it with `git %[1]s --abort`", unfinished[1])
		}
	}
	var commits []string
	for _, name := range operationFiles {
		content, err := ondisk.ReadOptional(filepath.Join(k.GitDir, name))
		if err != nil {
			return err
		} else if content == nil {
			continue
		}
		k.manifest.Files[name] = withoutPulledURL(content)
		for line := range strings.Lines(string(content)) {
			if words := strings.Fields(line); name == "MERGE_HEAD" || name == "sequencer/head" {
				commits = append(commits, words...)
			} else if name == "sequencer/todo" && len(words) > 1 && words[0][0] != '#' {
				commits = append(commits, words[1])
			}
		}
	}
	objects, err := git.LookupObjects(ctx, k.Git(), commits...)
	for i, object := range objects {
		if object.ID == "" {
			return fmt.Errorf("the operation in progress names the commit %s, which is missing", commits[i])
		}
		k.history.operation = append(k.history.operation, object.ID)
	}
	return errors.Join(err, k.readSequencerOptions())
}

// withoutPulledURL removes the secrets from the URL that `git pull` puts in the subject of a merge.
func withoutPulledURL(message []byte) []byte {
	subject, _, _ := bytes.Cut(message, []byte("\n"))
	if !bytes.HasPrefix(subject, []byte("Merge ")) {
		return message
	}
	return append([]byte(git.StripCredentials(string(subject))), message[len(subject):]...)
}

// readSequencerOptions copies the options of a cherry-pick or revert in progress, except for its signing key.
func (k *checkout) readSequencerOptions() error {
	content, err := ondisk.ReadOptional(filepath.Join(k.GitDir, "sequencer/opts"))
	if content == nil {
		return err
	}
	var kept []byte
	for line := range strings.Lines(string(content)) {
		if !strings.Contains(line, "gpg-sign") {
			kept = append(kept, line...)
		}
	}
	k.manifest.Files["sequencer/opts"] = kept
	return nil
}
