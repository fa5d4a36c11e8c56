package git

import (
	"context"
	"io/fs"
	"os"
	"strings"

	"agentbox/internal/ondisk"
)

// The modes of entries.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeGitlink    = "160000"
	ModeAbsent     = "000000"
)

// Entry is one entry of an index.
type Entry struct {
	// Info is "MODE ID STAGE\tPATH", as `update-index --index-info` reads it.
	Info            string
	SkipWorktree    bool
	AssumeUnchanged bool
}

// ReadIndex lists the entries of the index, or those at and below the names.
func ReadIndex(ctx context.Context, r Repo, names ...string) ([]Entry, error) {
	out, err := r.WithEnv("GIT_LITERAL_PATHSPECS=1").Pipe(ctx, nil, append([]string{"ls-files", "-z", "--stage", "-v", "--"}, names...)...)
	records := Split(out, 0)
	entries := make([]Entry, len(records))
	for i, record := range records {
		tag := record[0]
		entries[i] = Entry{Info: record[2:], SkipWorktree: tag == 'S' || tag == 's', AssumeUnchanged: tag >= 'a'}
	}
	return entries, err
}

// TreeEntries lists a commit's files, or the named ones, as the entries of a clean index.
func TreeEntries(ctx context.Context, r Repo, commit string, names ...string) ([]Entry, error) {
	out, err := r.WithEnv("GIT_LITERAL_PATHSPECS=1").Pipe(ctx, nil, append([]string{"ls-tree", "-z", "-r", "--full-tree", commit, "--"}, names...)...)
	var entries []Entry
	for _, record := range Split(out, 0) {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		entries = append(entries, Entry{Info: fields[0] + " " + fields[2] + " 0\t" + path})
	}
	return entries, err
}

// Mode is in octal.
func (e Entry) Mode() string { return e.Info[:6] }

// ID names the entry's blob, or a submodule's commit.
func (e Entry) ID() string { return e.Info[7 : strings.IndexByte(e.Info, '\t')-2] }

// Path is relative to the top of the work tree.
func (e Entry) Path() string { return e.Info[strings.IndexByte(e.Info, '\t')+1:] }

// Version is the entry's mode and id.
func (e Entry) Version() Version { return Version{Mode: e.Mode(), ID: e.ID()} }

// Unmerged is true of each side of a conflict.
func (e Entry) Unmerged() bool { return e.Info[strings.IndexByte(e.Info, '\t')-1] != '0' }

// Regular is false for a link or a submodule.
func (e Entry) Regular() bool { return strings.HasPrefix(e.Info, "100") }

// Permissions are those that git checks a regular file out with.
func (e Entry) Permissions(umask fs.FileMode) fs.FileMode {
	if e.Mode() == ModeExecutable {
		return 0o777 &^ umask
	}
	return 0o666 &^ umask
}

// Empty reports whether the entry has the empty blob, in either object format.
func (e Entry) Empty() bool {
	return e.ID() == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391" || e.ID() == "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
}

// Hidden reports whether git ignores changes to the entry's file.
func (e Entry) Hidden() bool { return e.SkipWorktree || e.AssumeUnchanged }

// WithIndex returns a Repo that uses another file as its index.
func (r Repo) WithIndex(file string) Repo {
	return r.WithEnv("GIT_INDEX_FILE="+file).WithConfig("core.splitIndex", "false")
}

// CopyIndex copies an index, if there is one, and keeps its modification time. Git trusts a file's cached stat data
// only if the index is newer than the file.
func CopyIndex(from, to string) error {
	info, err := os.Stat(from)
	if ondisk.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, content, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
