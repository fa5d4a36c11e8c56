package teleport

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
)

// file is something in the work tree that travels as it is on disk.
type file struct {
	path      string
	size      int64
	untracked bool
}

// fromCommit captures a clean checkout of Start.
func (k *checkout) fromCommit(ctx context.Context) (inner []nested, err error) {
	k.status, k.manifest.Convert = nil, true
	if k.index, err = readTree(ctx, k.Git(), k.Start); err != nil {
		return nil, err
	}
	var blobs []string
	for _, e := range k.index {
		k.lists.add(listIndex, e.info)
		k.lists.add(listCheckout, e.path())
		if e.mode() == modeGitlink {
			inner = append(inner, nested{e.path(), e.id()})
		} else {
			blobs = append(blobs, e.id())
		}
	}
	return inner, k.addLFSObjects(ctx, blobs)
}

// fromDisk captures the index and the work tree as they are. A file is checked out in the box
// only if that gives the very bytes that the host has; all others travel themselves.
func (k *checkout) fromDisk(ctx context.Context) (inner []nested, err error) {
	unstaged := map[string]byte{}
	for _, c := range k.status {
		k.lists.add(listStatus, string(c))
		k.history.blobs = append(k.history.blobs, c.blobs()...)
		switch dir, isRepo := strings.CutSuffix(c.path(), "/"); {
		case isRepo:
			inner = append(inner, nested{path: dir})
		case c.untracked():
			err = k.addFile(c.path(), true)
		case c.unmerged():
			unstaged[c.path()] = 'U'
		case c.unstaged() != '.':
			unstaged[c.path()] = c.unstaged()
		}
		if err != nil {
			return nil, err
		}
	}
	intended, err := k.intendedPaths(ctx)
	if err != nil {
		return nil, err
	}

	var clean []cleanFile
	var previous string
	for _, e := range k.index {
		k.listEntry(e, intended[e.path()])
		state, dirty := unstaged[e.path()]
		switch {
		case e.path() == previous:
			// The sides of a conflict are one file.
		case e.mode() == modeGitlink && k.isFolder(e.path()):
			k.files = append(k.files, file{path: e.path()})
			inner = append(inner, nested{path: e.path()})
		case state == 'D':
		case dirty || e.hidden():
			err = k.addTracked(e.path())
		default:
			var info fs.FileInfo
			if info, err = os.Lstat(k.WorkTree + "/" + e.path()); err == nil {
				clean = append(clean, cleanFile{e, info.Size(), info.Mode()})
			}
		}
		if err != nil {
			return nil, err
		}
		previous = e.path()
	}
	if err := k.addClean(ctx, clean); err != nil {
		return nil, err
	}
	slices.SortFunc(inner, func(a, b nested) int { return strings.Compare(a.path, b.path) })
	return slices.Compact(inner), k.addLFSObjects(ctx, k.history.blobs)
}

func (k *checkout) listEntry(e entry, intended bool) {
	if intended {
		k.lists.add(listIntended, e.info)
	} else {
		k.lists.add(listIndex, e.info)
	}
	if e.skipWorktree {
		k.lists.add(listSkipWorktree, e.path())
	}
	if e.assumeUnchanged {
		k.lists.add(listAssumeUnchanged, e.path())
	}
}

// intendedPaths finds the entries made by `git add -N`: those that vanish from the staged
// changes when git is told to hide them.
func (k *checkout) intendedPaths(ctx context.Context) (map[string]bool, error) {
	if !slices.ContainsFunc(k.status, func(c change) bool { return c[0] == '1' && (c.unstaged() == 'A' || c.unstaged() == 'D') }) {
		return nil, nil
	}
	intended := map[string]bool{}
	seen := map[[2]string]bool{}
	for _, flag := range []string{"--ita-invisible-in-index", "--ita-visible-in-index"} {
		out, err := k.Git().Pipe(ctx, nil, "diff", "--cached", "--raw", "-z", "--no-renames", "--no-ext-diff", flag)
		if err != nil {
			return nil, err
		}
		for record := range slices.Chunk(git.Split(out, 0), 2) {
			intended[record[1]] = !seen[[2]string(record)] && flag == "--ita-visible-in-index"
			seen[[2]string(record)] = true
		}
	}
	return intended, nil
}

func (k *checkout) isFolder(name string) bool {
	info, err := os.Lstat(filepath.Join(k.WorkTree, name))
	return err == nil && info.IsDir() && !k.beyondLink(name)
}

// beyondLink reports whether a folder on the way to name has been replaced by a link.
// To git the file is then gone, whatever lies at the link's other end.
func (k *checkout) beyondLink(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(k.WorkTree, dir)); err != nil || !info.IsDir() {
			return true
		}
	}
	return false
}

// addTracked sends a file of the index, if there is a file there.
func (k *checkout) addTracked(name string) error {
	info, err := os.Lstat(filepath.Join(k.WorkTree, name))
	if isAbsent(err) || err == nil && (info.IsDir() || k.beyondLink(name)) {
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
	k.files = append(k.files, file{name, info.Size(), untracked})
	return nil
}

// cleanFile is a file that git finds unchanged.
type cleanFile struct {
	entry
	size int64
	stat fs.FileMode
}

// addClean has the box check files out unconverted, and sends those that the host has converted.
func (k *checkout) addClean(ctx context.Context, clean []cleanFile) error {
	converted, err := k.converted(ctx, clean)
	if err != nil {
		return err
	}
	trustModes := k.config.Bool("core.filemode", true)
	for _, f := range clean {
		if converted[f.path()] {
			k.files = append(k.files, file{path: f.path(), size: f.size})
			continue
		}
		k.lists.add(listCheckout, f.path())
		usual := fs.FileMode(0o644)
		if f.mode() == modeExecutable {
			usual = 0o755
		}
		if trustModes && f.stat.IsRegular() && f.stat.Perm() != usual {
			k.lists.add(listModes, fmt.Sprintf("%o %s", f.stat.Perm(), f.path()))
		}
	}
	return nil
}

// converted finds the clean files whose bytes are not their blob's. A change of line endings or of
// encoding shows in the size. A filter's work need not.
func (k *checkout) converted(ctx context.Context, clean []cleanFile) (map[string]bool, error) {
	if len(clean) == 0 || !k.mayConvert() {
		return nil, nil
	}
	ids, paths := make([]string, len(clean)), make([]string, len(clean))
	for i, f := range clean {
		ids[i], paths[i] = f.id(), f.path()
	}
	blobs, err := k.Git().Objects(ctx, ids...)
	if err != nil {
		return nil, err
	}
	filters, err := k.filtersOf(ctx, paths)
	if err != nil {
		return nil, err
	}
	converted := map[string]bool{}
	for i, f := range clean {
		filter := filters[f.path()]
		if filter != "" {
			k.lists.add(listFiltered, filter+"\t"+f.id()+"\t"+f.path())
		}
		if filter != "" || blobs[i].Size != f.size {
			converted[f.path()] = true
		}
	}
	return converted, nil
}

func (k *checkout) mayConvert() bool {
	isAttributes := func(name string) bool { return path.Base(name) == ".gitattributes" }
	return k.config.Bool("core.autocrlf", false) ||
		exists(filepath.Join(k.CommonDir, "info/attributes")) || exists(k.userFile("attributes", "core.attributesfile")) ||
		slices.ContainsFunc(k.index, func(e entry) bool { return isAttributes(e.path()) }) ||
		slices.ContainsFunc(k.status, func(c change) bool { return isAttributes(c.path()) })
}

// filtersOf maps those of paths that pass through a filter of the host's to its name.
func (k *checkout) filtersOf(ctx context.Context, paths []string) (map[string]string, error) {
	defined := slices.Concat(k.config.Subsections("filter", "clean"), k.config.Subsections("filter", "smudge"), k.config.Subsections("filter", "process"))
	if len(defined) == 0 {
		return nil, nil
	}
	out, err := k.Git().Pipe(ctx, git.Join(paths, 0), "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	filters := map[string]string{}
	for record := range slices.Chunk(git.Split(out, 0), 3) {
		if slices.Contains(defined, record[2]) {
			filters[record[0]] = record[2]
		}
	}
	return filters, nil
}
