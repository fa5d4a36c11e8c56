package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

const (
	// baseRef is the ref in the box for the commit of the files as they were teleported.
	baseRef = "refs/agentbox/base"

	// Snapshots leave out an untracked file over bulkySize until the box changes it. The host has the file, and
	// hashing it would take most of the time of a create.
	bulkySize = 32 << 20
	bulkyList = "agentbox/bulky"
)

// treeSnapshot is a snapshot of one work tree.
type treeSnapshot struct {
	// commit equals head if nothing is uncommitted.
	head, commit string
	status       []git.Change
	index        []git.Entry
	unfiltered   []repoapi.Unfiltered
}

func snapshotOf(ctx context.Context, repo git.Repo) (s treeSnapshot, err error) {
	var reads errgroup.Group
	reads.Go(func() (err error) {
		s.status, err = boxStatus(ctx, repo)
		return err
	})
	reads.Go(func() (err error) {
		s.index, err = git.ReadIndex(ctx, repo)
		return err
	})
	reads.Go(func() (err error) {
		s.head, err = git.Resolve(ctx, repo, "HEAD")
		return err
	})
	if err := reads.Wait(); err != nil {
		return s, err
	}
	var hidden []string
	for _, e := range s.index {
		if e.Mode() != git.ModeGitlink && e.Hidden() {
			hidden = append(hidden, e.Path())
		}
	}
	err = s.commitAll(ctx, repo, hidden)
	return s, err
}

// commitAll commits the work tree like a stash: the parents are head and a commit of the index. Unlike a stash, it
// includes untracked and conflicted files. Its cost depends on the number of changed files, not on the size of the
// tree.
func (s *treeSnapshot) commitAll(ctx context.Context, repo git.Repo, hidden []string) error {
	carried, err := readCarried(repo)
	if err != nil {
		return err
	}
	hidden = slices.DeleteFunc(hidden, func(path string) bool { return carried[path] || !ondisk.Exists(filepath.Join(repo.Dir, path)) })
	status := slices.DeleteFunc(slices.Clone(s.status), func(c git.Change) bool { return carried[c.Path()] })
	if len(status) == 0 && len(hidden) == 0 && s.head != "" {
		s.commit = s.head
		return nil
	}
	changed, err := changedPaths(repo, status)
	if err != nil {
		return err
	}
	repo = repo.AsAgentbox()
	files := map[string]git.Version{}
	for _, c := range status {
		if !c.Untracked() && !c.Unmerged() && c.Staged() != '.' {
			files[c.Path()] = c.InIndex()
		}
	}
	var staged string
	var present map[string]git.Version
	var group errgroup.Group
	group.Go(func() (err error) {
		// A tree cannot hold a conflict, so a conflicted file counts as not staged.
		staged, err = git.CreateCommit(ctx, repo, git.NewCommit{Base: s.head, Files: files, Message: repoapi.StagedSubject})
		return err
	})
	group.Go(func() (err error) {
		present, err = s.addFiltered(ctx, repo, append(changed.present, hidden...))
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for _, name := range changed.gone {
		files[name] = git.Version{}
	}
	maps.Copy(files, present)
	s.commit, err = git.CreateCommit(ctx, repo, git.NewCommit{Base: s.head, Merging: []string{staged}, Files: files, Message: "Uncommitted work"})
	return err
}

// addFiltered is addFiles, but leaves out the files that the host's filter did not convert, and lists them in
// s.unfiltered.
func (s *treeSnapshot) addFiltered(ctx context.Context, repo git.Repo, names []string) (versions map[string]git.Version, err error) {
	list := newUnfilteredList()
	versions, addErr := addFiles(ctx, list.on(repo), s.index, names)
	s.unfiltered, err = list.readAndDelete()
	for _, file := range s.unfiltered {
		delete(versions, string(file.Name))
	}
	return versions, errors.Join(addErr, err)
}

// addFiles stores the named files as `git add` would, and returns their versions. It uses a temporary index with their
// entries, because git reads a file's mode and line endings from its entry.
func addFiles(ctx context.Context, repo git.Repo, index []git.Entry, names []string) (map[string]git.Version, error) {
	versions := map[string]git.Version{}
	if len(names) == 0 {
		return versions, nil
	}
	for _, name := range names {
		versions[name] = git.Version{}
	}
	var entries []string
	for _, e := range index {
		if _, named := versions[e.Path()]; named || strings.HasSuffix(e.Info, ".gitattributes") {
			entries = append(entries, e.Info)
		}
	}
	dir, err := os.MkdirTemp("", "agentbox-index")
	if err != nil {
		return nil, err
	}
	defer ondisk.Discard(dir)
	repo = repo.WithIndex(filepath.Join(dir, "index"))
	if err := repo.Feed(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return nil, err
	}
	if err := repo.Feed(ctx, names, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return nil, err
	}
	added, err := git.ReadIndex(ctx, repo)
	for _, e := range added {
		if _, named := versions[e.Path()]; named {
			versions[e.Path()] = e.Version()
		}
	}
	return versions, err
}

// pathChanges are the paths at which the work tree differs from the index.
type pathChanges struct {
	present, gone []string
}

func changedPaths(repo git.Repo, status []git.Change) (pathChanges, error) {
	unchanged, err := readList(filepath.Join(repo.GitDir, bulkyList))
	if err != nil {
		return pathChanges{}, err
	}

	var found pathChanges
	for _, c := range status {
		if strings.HasSuffix(c.Path(), "/") || c[0] == '1' && c.Unstaged() == '.' {
			continue
		}
		info, err := os.Lstat(filepath.Join(repo.Dir, c.Path()))
		switch {
		case ondisk.IsAbsent(err), c[0] == '1' && c.Unstaged() == 'D',
			err == nil && info.IsDir() && !ondisk.Exists(filepath.Join(repo.Dir, c.Path(), ".git")):
			found.gone = append(found.gone, c.Path())
		case err != nil:
			return found, err
		case !c.Untracked() || !slices.Contains(unchanged, fingerprint(c.Path(), info)):
			found.present = append(found.present, c.Path())
		}
	}
	return found, nil
}

func recordBulkyFiles(repo git.Repo, status []git.Change) error {
	var bulky []string
	for _, c := range status {
		if info, err := os.Lstat(filepath.Join(repo.Dir, c.Path())); c.Untracked() && err == nil && info.Size() > bulkySize {
			bulky = append(bulky, fingerprint(c.Path(), info))
		}
	}
	return writeGitFile(repo.GitDir, bulkyList, git.Join(bulky, 0).Bytes())
}

func fingerprint(path string, info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), " ", path)
}

// differs reports whether the snapshot holds anything that its head does not.
func (s treeSnapshot) differs(ctx context.Context, repo git.Repo) (bool, error) {
	if s.commit == s.head {
		return false, nil
	}
	index := s.commit + "^2"
	if s.head == "" {
		index = s.commit + "^"
	}
	trees, err := git.LookupObjects(ctx, repo, s.commit+"^{tree}", index+"^{tree}", cmp.Or(s.head, "HEAD")+"^{tree}")
	if err != nil || s.head == "" {
		return err == nil && (trees[0].Size > 0 || trees[1].Size > 0), err
	}
	return trees[0] != trees[2] || trees[1] != trees[2], nil
}
