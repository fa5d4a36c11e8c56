package relay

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
	"agentbox/internal/text"
	"agentbox/teleport"
)

// maxShownPaths is how many sensitive paths of one kind a question lists.
const maxShownPaths = 50

// templateWords mark an env file that is meant to be committed, such as .env.example.
var templateWords = []string{"example", "sample", "template", "dist"}

// sensitive is what a push holds that the user has to see first. Its maps go from a path to the line that explains it.
type sensitive struct {
	secrets, ci map[string]string
	// written maps the content of each other file that the commits write to its paths.
	written map[string][]string
	// unchecked says why not all of the push was read.
	unchecked string
}

func (s sensitive) found() bool { return len(s.secrets) > 0 || len(s.ci) > 0 || s.unchecked != "" }

// paths lists the secrets first.
func (s sensitive) paths() []string {
	return append(slices.Sorted(maps.Keys(s.secrets)), slices.Sorted(maps.Keys(s.ci))...)
}

// lines are the part of a question that says what was found.
func (s sensitive) lines() []string {
	lines := slices.Concat(
		listPaths("Its commits hold files that may have SECRETS:", s.secrets),
		listPaths("Its commits change CI DEFINITIONS, which run with the repository's secrets:", s.ci))
	if s.unchecked != "" {
		lines = append(lines, "It was NOT CHECKED in full for secrets and CI definitions: "+s.unchecked)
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
	return teleport.IsEnvFile(name) && !isTemplate
}

// findSensitive reads the commits that a push of tips would give the remote. It uses the host's objects and records,
// and what the remote tells the host.
func (c *connection) findSensitive(ctx context.Context, r remote, tips []string) (sensitive, error) {
	if len(tips) == 0 {
		return sensitive{}, nil
	}
	carried, err := readCarriedFiles(c.Store, r.box)
	if err != nil {
		return sensitive{}, err
	}
	present := c.listing.take(r.url)
	if present == nil {
		if present, err = r.present(ctx); err != nil {
			return sensitive{}, err
		}
	}
	scratch, err := c.Store.Scratch(c.id)
	if err != nil {
		return sensitive{}, err
	}
	found, err := r.findSensitive(ctx, tips, present, carried, scratch)
	if err == nil {
		err = c.findUnconverted(ctx, r, &found)
	}
	if err != nil {
		return found, fmt.Errorf("check the commits for secrets and CI definitions: %v", err) //nolint:errorlint // Its git's words are not among the messages.
	}
	return found, nil
}

// findSensitive first leaves out the commits that the host can tell the remote has. Only if something is found
// does it fetch the remote's other commits, into a folder under scratch, to leave those out too.
func (r remote) findSensitive(ctx context.Context, tips []string, present map[string]string, carried carriedFiles, scratch string) (sensitive, error) {
	known, missing, err := r.knownCommits(ctx, present)
	if err != nil {
		return sensitive{}, err
	}
	scan := pushScan{repo: r.storedObjects(), boxDir: r.repo.BoxDir(), carried: carried}
	found, err := scan.run(ctx, tips, known)
	if err != nil || !found.found() || len(missing) == 0 {
		return found, err
	}
	fetched, discard, err := r.fetchAside(ctx, missing, scratch)
	if err != nil {
		// The user is asked about all that was found, which is safe.
		return found, nil
	}
	defer discard()
	scan.repo = fetched
	return scan.run(ctx, tips, slices.Concat(known, missing))
}

// pushScan looks through the commits of one repository.
type pushScan struct {
	repo git.Repo
	// boxDir is the top of the repository in the box.
	boxDir  string
	carried carriedFiles
}

func (p pushScan) run(ctx context.Context, tips, known []string) (sensitive, error) {
	found := sensitive{secrets: map[string]string{}, ci: map[string]string{}, written: map[string][]string{}}
	var peeled []string
	for _, tip := range tips {
		peeled = append(peeled, tip+"^{commit}")
	}
	commits, err := git.LookupObjects(ctx, p.repo, peeled...)
	if err != nil {
		return found, err
	}
	if i := slices.IndexFunc(commits, func(commit git.Object) bool { return commit.ID == "" }); i >= 0 {
		found.unchecked = fmt.Sprintf("%.10s is a file or a folder, and no commit", tips[i])
	}

	err = eachNewCommit(ctx, p.repo, tips, known, func(commit commitChanges) error { return p.readCommit(ctx, commit, found) })
	if errors.Is(err, errTooManyChanges) {
		found.unchecked = err.Error()
	} else if err != nil {
		return found, err
	}
	copies, err := p.carried.copiesAmong(ctx, p.repo, found.written)
	for object, original := range copies {
		for _, name := range found.written[object] {
			found.secrets[name] = ", a copy of the carried file " + strings.TrimPrefix(original, link.Workspace+"/")
		}
	}
	return found, err
}

func (p pushScan) readCommit(ctx context.Context, commit commitChanges, found sensitive) error {
	where := fmt.Sprintf(", in %.10s", commit.id)
	var merged []string
	for change := range commit.differing {
		if !commit.isOwn(change) {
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
