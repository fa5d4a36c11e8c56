package landing

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

const (
	// maxReflog is how many of the newest entries of each reflog are checked.
	maxReflog = 1000
	// mtimeResolution is how long after one change of a folder a second change can get the same timestamp.
	mtimeResolution = 50 * time.Millisecond
)

// missingObject matches git's errors about a missing or corrupt object.
var missingObject = text.LazyRegexp(`(?i)bad (tree )?object|missing (blob|tree)|could not read|unable to read|failed to traverse|is empty|is corrupt`)

func isMissingObject(err error) bool {
	return git.ExitCode(err) > 0 && missingObject().MatchString(err.Error())
}

// Fingerprint returns a hash that changes when an object is deleted from the repository or one of the box's refs
// changes. It does not run git. stable is false if something changed so recently that a further change could give the
// same hash.
func Fingerprint(repo store.Repo) (fingerprint string, stable bool) {
	sum := sha256.New()
	stable = true
	add := func(path string) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(sum, path, info.ModTime().UnixNano(), info.Size())
			stable = stable && time.Since(info.ModTime()).Abs() > mtimeResolution
		}
	}
	objects := filepath.Join(repo.CommonDir, "objects")
	folders, _ := os.ReadDir(objects) // A repository that is gone has a fingerprint too.
	for _, folder := range folders {
		add(filepath.Join(objects, folder.Name()))
	}
	for _, name := range []string{"packed-refs", "reftable", "refs/heads/" + repo.Branch} {
		add(filepath.Join(repo.CommonDir, name))
	}
	eachFile(filepath.Join(repo.CommonDir, repo.Refs), add)
	return fmt.Sprintf("%x", sum.Sum(nil)), stable
}

// eachFile visits the files under dir, and ignores errors.
func eachFile(dir string, visit func(path string)) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return nil
	})
}

// Damaged reports whether the box's private refs, its visible branch or their reflogs lead to an
// object that the repository lacks.
func Damaged(ctx context.Context, repo store.Repo) (bool, error) {
	if repo.Gone() {
		return false, nil
	}
	in, err := inspect(ctx, repo)
	if err != nil {
		return false, err
	}
	complete, err := in.complete(ctx, in.commits())
	return err == nil && !complete, err
}

// inspection holds a box's refs and reflogs in one repository, to check them for missing objects.
type inspection struct {
	hostRefs
	// logs maps the full name of each ref to the commits in its reflog, newest first.
	logs map[string][]string
	// roots are the commits that the box began with. Their history is the user's, and is not checked.
	roots []string
}

func inspect(ctx context.Context, repo store.Repo) (inspection, error) {
	h, err := readHostRefs(ctx, repo)
	if err != nil {
		return inspection{}, err
	}
	in := inspection{hostRefs: h, logs: map[string][]string{}}
	logs := filepath.Join(repo.CommonDir, "logs")
	readLog := func(path string) { in.logs[strings.TrimPrefix(path, logs+"/")] = loggedCommits(path) }
	eachFile(filepath.Join(logs, repo.Refs), readLog)
	readLog(filepath.Join(logs, "refs/heads", repo.Branch))

	var roots []string
	for name, id := range h.refs {
		if isPin(name) {
			roots = append(roots, id)
		}
	}
	in.roots, err = git.ExistingIDs(ctx, in.reader(), roots...)
	return in, err
}

// loggedCommits parses a reflog's file, because git itself skips the entries whose objects are missing.
func loggedCommits(path string) (ids []string) {
	content, _ := os.ReadFile(path) // Not every ref has one.
	entries := git.Split(string(content), '\n')
	for _, entry := range slices.Backward(entries[max(0, len(entries)-maxReflog):]) {
		fields := strings.SplitN(entry, " ", 3)
		for _, id := range slices.Backward(fields[:min(2, len(fields))]) {
			if git.IsID(id) && !git.IsZero(id) {
				ids = append(ids, id)
			}
		}
	}
	return slices.Compact(ids)
}

// reader runs git without replacements, lazy fetches or the commit graph, any of which could hide a missing object.
func (h hostRefs) reader() git.Repo {
	return h.Git().WithEnv("GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1").WithConfig("core.commitGraph", "false")
}

// commits lists the commits to check, without duplicates.
func (in inspection) commits() []string {
	ids := slices.AppendSeq([]string{in.visible}, maps.Values(in.refs))
	for _, logged := range in.logs {
		ids = append(ids, logged...)
	}
	return slices.DeleteFunc(text.Unique(ids), func(id string) bool { return id == "" || slices.Contains(in.roots, id) })
}

// complete reports whether the repository has every object that ids reach.
func (in inspection) complete(ctx context.Context, ids []string) (bool, error) {
	if len(ids) == 0 {
		return true, nil
	}
	revisions := repoapi.CommitRange{Want: ids, Have: in.roots}.Revisions()
	_, err := in.reader().Pipe(ctx, git.Join(revisions, '\n'), "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
	if isMissingObject(err) {
		return false, nil
	}
	return err == nil, err
}

// broken returns those of ids that reach a missing object. It finds them by bisection.
func (in inspection) broken(ctx context.Context, ids []string) ([]string, error) {
	if complete, err := in.complete(ctx, ids); complete || err != nil {
		return nil, err
	}
	if len(ids) == 1 {
		return ids, nil
	}
	first, err := in.broken(ctx, ids[:len(ids)/2])
	if err != nil {
		return nil, err
	}
	second, err := in.broken(ctx, ids[len(ids)/2:])
	return slices.Concat(first, second), err
}
