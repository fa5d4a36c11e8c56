package teleport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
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

// readHeads finds the commit to start from, and the operation that is in progress on it.
func (k *checkout) readHeads(ctx context.Context, want request) error {
	start := "HEAD"
	revision := want.revision
	if !k.Owned {
		start = "refs/heads/" + revision
	} else if revision != "" && !k.Plain {
		start = revision
	}
	if strings.Contains(start, "\n") {
		return fmt.Errorf("%q is not a revision", revision)
	}
	heads, err := git.LookupObjects(ctx, k.Git(), append([]string{"HEAD", start + "^{commit}"}, operationRefs...)...)
	if err != nil {
		return err
	}
	k.Start = heads[1].ID
	k.atHead = k.Start == heads[0].ID && !want.committed
	switch {
	case !k.Owned && (k.Start == "" || !git.IsRef(start)):
		return fmt.Errorf("there is no local branch %s\nMake it with `git branch`, or start a new branch from any revision with --from-branch", revision)
	case k.Start == "" && start != "HEAD":
		return fmt.Errorf("there is no branch, tag or commit %s here\nIf it is on a remote, fetch it first", revision)
	case !k.atHead:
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
