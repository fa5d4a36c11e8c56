package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/text"
)

// maxShownPaths is how many sensitive paths of one kind a question lists.
const maxShownPaths = 50

// templateWords mark an env file that is meant to be committed, such as .env.example.
var templateWords = []string{"example", "sample", "template", "dist"}

// findings are the parts of a push that the user has to see first. secrets and ci map a path to its explanation.
type findings struct {
	secrets, ci map[string]string
	// written maps the blob id of each other file that the commits write to its paths.
	written map[string][]string
	// unchecked is the reason why part of the push was not scanned, if any.
	unchecked string
}

func (f findings) needApproval() bool {
	return len(f.secrets) > 0 || len(f.ci) > 0 || f.unchecked != ""
}

// paths lists the secrets first.
func (f findings) paths() []string {
	return append(slices.Sorted(maps.Keys(f.secrets)), slices.Sorted(maps.Keys(f.ci))...)
}

// lines describes the findings for a question.
func (f findings) lines() []string {
	lines := slices.Concat(
		listPaths("Its commits hold files that may have SECRETS:", f.secrets),
		listPaths("Its commits change CI DEFINITIONS, which run with the repository's secrets:", f.ci))
	if f.unchecked != "" {
		lines = append(lines, "It was NOT CHECKED in full for secrets and CI definitions: "+f.unchecked)
	}
	return lines
}

func listPaths(heading string, explained map[string]string) []string {
	if len(explained) == 0 {
		return nil
	}
	lines := []string{heading}
	for i, name := range slices.Sorted(maps.Keys(explained)) {
		if i == maxShownPaths {
			return append(lines, fmt.Sprintf("  and %d more", len(explained)-i))
		}
		lines = append(lines, text.Line(fmt.Sprintf("  %.500s%s", name, explained[name])))
	}
	return lines
}

func isSecretEnvFile(name string) bool {
	name = strings.ToLower(name)
	isTemplate := slices.ContainsFunc(strings.Split(path.Base(name), "."), func(word string) bool { return slices.Contains(templateWords, word) })
	return privatefile.IsEnvFile(name) && !isTemplate
}

// findSensitive scans the commits that a push of tips would add to the remote. It trusts nothing from the box:
// it reads only the host's objects and records, and the remote's refs.
func (h *Handler) findSensitive(ctx context.Context, r remote, tips []string) (findings, error) {
	if len(tips) == 0 {
		return findings{}, nil
	}
	carried, err := readCarriedFiles(h.box.Store, r.box)
	if err != nil {
		return findings{}, err
	}
	remoteRefs := h.refs.take(r.url)
	if remoteRefs == nil {
		if remoteRefs, err = r.listRefs(ctx); err != nil {
			return findings{}, err
		}
	}
	scratch, err := h.box.Store.TempDir(h.box.ID, "remote-objects-")
	if err != nil {
		return findings{}, err
	}
	defer ondisk.Discard(scratch)
	found, err := r.scanNewCommits(ctx, tips, remoteRefs, carried, scratch)
	if err == nil {
		err = h.findUnconverted(ctx, r, &found)
	}
	if err != nil {
		return found, fmt.Errorf("check the commits for secrets and CI definitions: %v", err) //nolint:errorlint // %w would hide the reason from the box.
	}
	return found, nil
}

// scanNewCommits first skips the commits that the host knows the remote to have. If that scan finds something, it
// fetches the remote's other commits into the empty folder scratch, and scans again without those too.
func (r remote) scanNewCommits(
	ctx context.Context, tips []string, remoteRefs map[string]string, carried carriedFiles, scratch string,
) (findings, error) {
	known, missing, err := r.knownCommits(ctx, remoteRefs)
	if err != nil {
		return findings{}, err
	}
	scan := pushScan{repo: r.storedObjects(), boxDir: r.repo.BoxDir(), carried: carried}
	found, err := scan.run(ctx, tips, known)
	if err != nil || !found.needApproval() || len(missing) == 0 {
		return found, err
	}
	if scan.repo, err = r.fetchInto(ctx, scratch, missing); err != nil {
		return found, nil //nolint:nilerr // With the first findings, the user is at worst asked about commits that the remote has.
	}
	return scan.run(ctx, tips, slices.Concat(known, missing))
}

// pushScan scans the commits of one repository.
type pushScan struct {
	repo git.Repo
	// boxDir is the top of the repository in the box.
	boxDir  string
	carried carriedFiles
}

func (p pushScan) run(ctx context.Context, tips, known []string) (findings, error) {
	found := findings{secrets: map[string]string{}, ci: map[string]string{}, written: map[string][]string{}}
	var peeled []string
	for _, tip := range tips {
		peeled = append(peeled, tip+"^{commit}")
	}
	commits, err := git.LookupObjects(ctx, p.repo, peeled...)
	if err != nil {
		return found, err
	}
	if i := slices.IndexFunc(commits, func(commit git.Object) bool { return commit.ID == "" }); i >= 0 {
		found.unchecked = fmt.Sprintf("%.10s is a file or a folder, not a commit", tips[i])
	}

	err = eachNewCommit(ctx, p.repo, tips, known, func(commit commitChanges) error { return p.readCommit(ctx, commit, found) })
	if errors.Is(err, errTooManyChanges) {
		found.unchecked = err.Error()
	} else if err != nil {
		return found, err
	}
	copies, err := p.carried.findCopies(ctx, p.repo, found.written)
	for object, original := range copies {
		for _, name := range found.written[object] {
			found.secrets[name] = ", a copy of the carried file " + strings.TrimPrefix(original, link.Workspace+"/")
		}
	}
	return found, err
}

func (p pushScan) readCommit(ctx context.Context, commit commitChanges, found findings) error {
	where := fmt.Sprintf(", in %.10s", commit.id)
	var merged []string
	for change := range commit.differing {
		if !commit.introduces(change) {
			if isCIDefinition(change.path) {
				merged = append(merged, change.path)
			}
			continue
		}
		if isCIDefinition(change.path) {
			found.ci[change.path] = where
		}
		switch {
		case change.object == "":
		case p.carried.paths[path.Join(p.boxDir, change.path)]:
			found.secrets[change.path] = ", a carried file" + where
		case isSecretEnvFile(change.path):
			found.secrets[change.path] = ", an env file" + where
		case change.regular:
			found.written[change.object] = append(found.written[change.object], change.path)
		}
	}
	undone, err := undoneByMerge(ctx, p.repo, commit, merged)
	for _, name := range undone {
		found.ci[name] = where
	}
	return err
}
