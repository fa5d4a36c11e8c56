package teleport

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// file is an entry of the work tree that is sent as it is on disk.
type file struct {
	path      string
	size      int64
	untracked bool
}

// fromCommit captures a clean checkout of Start.
func (k *checkout) fromCommit(ctx context.Context) (inner []nested, err error) {
	k.status = nil
	k.manifest.Convert = true
	if k.index, err = git.TreeEntries(ctx, k.Git(), k.Start); err != nil {
		return nil, err
	}
	if _, err := k.conversions(ctx); err != nil {
		return nil, err
	}
	var blobs []string
	for _, e := range k.index {
		k.lists.Add(repoapi.ListIndex, e.Info)
		k.lists.Add(repoapi.ListCheckout, e.Path())
		if e.Mode() == git.ModeGitlink {
			inner = append(inner, nested{path: e.Path(), commit: e.ID()})
		} else {
			blobs = append(blobs, e.ID())
		}
	}
	k.gitFiles, err = findLFSFiles(ctx, k.Repo, k.config, blobs)
	return inner, err
}

// fromDisk captures the index and the work tree as they are. The box checks a file out only if that gives the exact
// bytes that the host has. All other files are sent.
func (k *checkout) fromDisk(ctx context.Context) (inner []nested, err error) {
	unstaged := map[string]byte{}
	for _, c := range k.status {
		k.lists.Add(repoapi.ListStatus, string(c))
		k.history.blobs = append(k.history.blobs, c.Blobs()...)
		switch dir, isRepo := strings.CutSuffix(c.Path(), "/"); {
		case isRepo:
			inner = append(inner, nested{path: dir})
		case c.Untracked():
			err = k.addFile(c.Path(), true)
		case c.Unmerged():
			unstaged[c.Path()] = 'U'
		case c.Unstaged() != '.':
			unstaged[c.Path()] = c.Unstaged()
		}
		if err != nil {
			return nil, err
		}
	}
	intended, err := k.intendedPaths(ctx)
	if err != nil {
		return nil, err
	}

	var previous string
	for _, e := range k.index {
		k.listEntry(e, intended[e.Path()])
		state, dirty := unstaged[e.Path()]
		switch {
		case e.Path() == previous:
			// A conflicted file has several entries, but is sent once.
		case e.Mode() == git.ModeGitlink && isFolder(k.WorkTree, e.Path()):
			k.files = append(k.files, file{path: e.Path()})
			inner = append(inner, nested{path: e.Path()})
		case (dirty || e.Hidden()) && isFolder(k.WorkTree, e.Path()):
			// Git does not list a repository as untracked if it replaces a tracked file.
			inner = append(inner, nested{path: e.Path()})
		case state == 'D':
		case dirty || e.Hidden():
			err = k.addPresent(e.Path())
		default:
			k.clean = append(k.clean, cleanFile{Entry: e})
		}
		if err != nil {
			return nil, err
		}
		previous = e.Path()
	}
	if k.converted, err = k.conversions(ctx); err != nil {
		return nil, err
	}
	if err := k.addIgnoredAttributes(); err != nil {
		return nil, err
	}
	slices.SortFunc(inner, func(a, b nested) int { return strings.Compare(a.path, b.path) })
	// The large files of clean entries need not be sent: git-lfs in the box stores each file that it reads.
	k.gitFiles, err = findLFSFiles(ctx, k.Repo, k.config, k.history.blobs)
	return slices.Compact(inner), err
}

func (k *checkout) listEntry(e git.Entry, intended bool) {
	if intended {
		k.lists.Add(repoapi.ListIntended, e.Info)
	} else {
		k.lists.Add(repoapi.ListIndex, e.Info)
	}
	if e.SkipWorktree {
		k.lists.Add(repoapi.ListSkipWorktree, e.Path())
	}
	if e.AssumeUnchanged {
		k.lists.Add(repoapi.ListAssumeUnchanged, e.Path())
	}
}

// intendedPaths finds the entries made by `git add -N`. They are the ones whose staged change differs between
// --ita-visible-in-index and --ita-invisible-in-index.
func (k *checkout) intendedPaths(ctx context.Context) (map[string]bool, error) {
	shown := slices.ContainsFunc(k.status, func(c git.Change) bool { return c[0] == '1' && (c.Unstaged() == 'A' || c.Unstaged() == 'D') })
	if !shown && !slices.ContainsFunc(k.index, func(e git.Entry) bool { return e.Hidden() && e.Empty() }) {
		return nil, nil
	}
	seen := map[[2]string]int{}
	for _, flag := range []string{"--ita-invisible-in-index", "--ita-visible-in-index"} {
		out, err := k.Git().Pipe(ctx, nil, "diff", "--cached", "--raw", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=dirty", flag)
		if err != nil {
			return nil, err
		}
		for record := range slices.Chunk(git.Split(out, 0), 2) {
			seen[[2]string(record)]++
		}
	}
	intended := map[string]bool{}
	for record, times := range seen {
		intended[record[1]] = times == 1
	}
	return intended, nil
}

// trackedFolders lists the folders that hold entries of the index, the top one included.
func trackedFolders(index []git.Entry) []string {
	folders := map[string]bool{".": true}
	for _, e := range index {
		ondisk.AddParents(folders, e.Path())
	}
	return slices.Sorted(maps.Keys(folders))
}

// addIgnoredAttributes sends .gitattributes files even if they are ignored. Git reads them anyway, so without them the
// box's status would differ.
func (k *checkout) addIgnoredAttributes() error {
	for _, dir := range trackedFolders(k.index) {
		name := path.Join(dir, ".gitattributes")
		if !ondisk.Exists(filepath.Join(k.WorkTree, name)) {
			continue
		}
		_, tracked := slices.BinarySearchFunc(k.index, name, func(e git.Entry, name string) int { return strings.Compare(e.Path(), name) })
		if !tracked && !slices.Contains(k.status, git.Change("? "+name)) {
			if err := k.addPresent(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func isFolder(top, name string) bool {
	info, err := os.Lstat(filepath.Join(top, name))
	return err == nil && info.IsDir() && ondisk.FileAbove(top, name) == ""
}

// addPresent sends the file of that name, if there is one. Like git, it treats a file as deleted if a link has replaced
// a folder above it.
func (k *checkout) addPresent(name string) error {
	info, err := os.Lstat(filepath.Join(k.WorkTree, name))
	if ondisk.IsAbsent(err) || err == nil && (info.IsDir() || ondisk.FileAbove(k.WorkTree, name) != "") {
		return nil
	}
	return k.addFile(name, false)
}

func (k *checkout) addFile(name string, untracked bool) error {
	info, err := os.Lstat(filepath.Join(k.WorkTree, name))
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeSymlink {
		return fmt.Errorf("%s is neither a file nor a link, so it cannot be copied", name)
	}
	k.files = append(k.files, file{path: name, size: info.Size(), untracked: untracked})
	return nil
}

// hideCarried removes the destinations of carried files from the capture, and lists them so that the box hides them
// from git.
func (k *checkout) hideCarried(paths []string) {
	names := pathsIn(k.Path, paths)
	if len(names) == 0 {
		return
	}
	k.lists[repoapi.ListCarried] = names
	carried := text.SetOf(names)
	k.status = slices.DeleteFunc(k.status, func(c git.Change) bool { return c.Untracked() && carried[c.Path()] })
}

// pathsIn returns those of the project's paths that are in the repository at repoPath, relative to it.
func pathsIn(repoPath string, paths []string) (names []string) {
	for _, name := range paths {
		if name, inside := strings.CutPrefix(name, strings.TrimPrefix(repoPath+"/", "./")); inside {
			names = append(names, name)
		}
	}
	return names
}
