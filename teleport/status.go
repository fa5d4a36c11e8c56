package teleport

import (
	"context"
	"io/fs"
	"strings"

	"agentbox/internal/git"
)

const (
	modeGitlink    = "160000"
	modeSymlink    = "120000"
	modeExecutable = "100755"
	modeAbsent     = "000000"
)

// change is one record of `git status --porcelain=v2`.
type change string

// readStatus leaves the inside of submodules to whoever visits them in turn.
func readStatus(ctx context.Context, repo git.Repo) ([]change, error) {
	out, err := repo.Pipe(ctx, nil, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
	var changes []change
	for _, record := range git.Split(out, 0) {
		if !strings.HasPrefix(record, "#") {
			changes = append(changes, change(record))
		}
	}
	return changes, err
}

func (c change) untracked() bool { return c[0] == '?' }
func (c change) unmerged() bool  { return c[0] == 'u' }

// staged and unstaged are the two letters of a tracked file's status: '.' for no change.
func (c change) staged() byte   { return c[2] }
func (c change) unstaged() byte { return c[3] }

var fieldCounts = map[byte]int{'?': 2, '1': 9, 'u': 11}

func (c change) fields() []string { return strings.SplitN(string(c), " ", fieldCounts[c[0]]) }

func (c change) wellFormed() bool {
	return len(c) > 2 && fieldCounts[c[0]] > 0 && len(c.fields()) == fieldCounts[c[0]]
}

// edited reports whether the file's content, and nothing else about it, differs from the index.
// The empty change is that of a clean file.
func (c change) edited() bool {
	return c != "" && c[0] == '1' && c.unstaged() == 'M' && c.fields()[4] == c.fields()[5]
}

// withoutEdit is the change as it would be if the file's content were that of the index.
func (c change) withoutEdit() change {
	if !c.edited() {
		return c
	} else if c.staged() == '.' {
		return ""
	}
	return c[:3] + "." + c[4:]
}

// path ends in a slash for a repository that is not tracked.
func (c change) path() string {
	fields := c.fields()
	return fields[len(fields)-1]
}

// blobs are the file's versions in HEAD and in the index, or the sides of its conflict.
func (c change) blobs() []string { return c.versions(false) }

// commits are the same for a submodule.
func (c change) commits() []string { return c.versions(true) }

func (c change) versions(gitlinks bool) []string {
	var modes, ids []string
	switch fields := c.fields(); {
	case c.unmerged():
		modes, ids = fields[3:6], fields[7:10]
	case !c.untracked():
		modes, ids = fields[3:5], fields[6:8]
	}
	var versions []string
	for i, id := range ids {
		if (modes[i] == modeGitlink) == gitlinks && !git.IsZero(id) {
			versions = append(versions, id)
		}
	}
	return versions
}

// entry is one entry of an index.
type entry struct {
	// info is "MODE ID STAGE\tPATH", as `update-index --index-info` reads it.
	info            string
	skipWorktree    bool
	assumeUnchanged bool
}

func readIndex(ctx context.Context, repo git.Repo) ([]entry, error) {
	out, err := repo.Pipe(ctx, nil, "ls-files", "-z", "--stage", "-v")
	records := git.Split(out, 0)
	entries := make([]entry, len(records))
	for i, record := range records {
		tag := record[0]
		entries[i] = entry{info: record[2:], skipWorktree: tag == 'S' || tag == 's', assumeUnchanged: tag >= 'a'}
	}
	return entries, err
}

// readTree lists a commit's files as the entries of a clean index.
func readTree(ctx context.Context, repo git.Repo, commit string) ([]entry, error) {
	out, err := repo.Pipe(ctx, nil, "ls-tree", "-z", "-r", "--full-tree", commit)
	var entries []entry
	for _, record := range git.Split(out, 0) {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		entries = append(entries, entry{info: fields[0] + " " + fields[2] + " 0\t" + path})
	}
	return entries, err
}

func (e entry) mode() string { return e.info[:6] }
func (e entry) id() string   { return e.info[7 : strings.IndexByte(e.info, '\t')-2] }
func (e entry) path() string { return e.info[strings.IndexByte(e.info, '\t')+1:] }

func (e entry) regular() bool { return strings.HasPrefix(e.info, "100") }

// permissions are those that git checks a regular file out with.
func (e entry) permissions(umask fs.FileMode) fs.FileMode {
	if e.mode() == modeExecutable {
		return 0o777 &^ umask
	}
	return 0o666 &^ umask
}

// empty entries have the blob with no content, in either object format.
func (e entry) empty() bool {
	return e.id() == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" || e.id() == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// hidden entries are those whose file git does not look at.
func (e entry) hidden() bool { return e.skipWorktree || e.assumeUnchanged }

// hashFiles returns the id that each file would have if it were added.
func hashFiles(ctx context.Context, repo git.Repo, paths []string, options ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = `"` + pathQuoting.Replace(path) + `"`
	}
	out, err := repo.Pipe(ctx, git.Join(quoted, '\n'), append([]string{"hash-object", "--stdin-paths"}, options...)...)
	return git.Split(out, '\n'), err
}

var pathQuoting = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)
