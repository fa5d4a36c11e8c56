package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// savePlan sorts the files of a box by how they are saved. Its paths are absolute.
type savePlan struct {
	*inventory
	// work holds, for each work tree, the names of the files that git tracks or lists as untracked.
	work map[*workTree][]string
	// carried holds the carried files that are unchanged. They are not saved, since the host carries them again.
	carried map[string]bool
	// folders lists the folders that a checkout would not recreate: empty or ignored ones, or those with an unusual
	// mode.
	folders []string
	// extras are saved only if they fit in the limits. chosen lists the files of those that do.
	extras []extra
	chosen []string
	report repoapi.FileReport
}

func (inv *inventory) planFiles(ctx context.Context) (*savePlan, error) {
	p := &savePlan{inventory: inv, work: map[*workTree][]string{}, carried: map[string]bool{}}
	for _, r := range inv.repos {
		for _, tree := range r.trees {
			if tree.shared {
				continue
			}
			if err := p.walk(ctx, tree); err != nil {
				return nil, err
			}
		}
	}
	for _, folders := range inv.clones {
		p.addExtra(folders[0], folders...)
	}
	chosen, left := chooseExtras(p.extras)
	p.chosen = chosen
	for _, e := range left {
		p.omit(repoapi.OverLimit, e.name, e.size)
	}
	return p, nil
}

// treeFiles is what git knows of a work tree's files and folders, by name.
type treeFiles struct {
	tracked, untracked, folders, carried map[string]bool
	// bulky holds the fingerprints of the large untracked files that snapshots leave out.
	bulky []string
}

func (p *savePlan) readTree(tree *workTree) (files treeFiles, err error) {
	files = treeFiles{tracked: map[string]bool{}, untracked: map[string]bool{}, folders: map[string]bool{".": true}}
	for _, e := range tree.index {
		files.tracked[e.Path()] = true
		ondisk.AddParents(files.folders, e.Path())
	}
	for _, c := range tree.status {
		if name := path.Clean(c.Path()); c.Untracked() {
			files.untracked[name] = true
			ondisk.AddParents(files.folders, name)
		}
	}
	if files.carried, err = p.workspace.carriedFiles(tree.git); err != nil {
		return files, err
	}
	files.bulky, err = readList(filepath.Join(tree.git.GitDir, bulkyList))
	return files, err
}

func (p *savePlan) walk(ctx context.Context, tree *workTree) error {
	known, err := p.readTree(tree)
	if err != nil {
		return err
	}
	top := tree.git.Dir
	if err := p.classifyCarried(top, known.carried); err != nil {
		return err
	}
	p.skipAgentFiles(tree.git, known)
	return filepath.WalkDir(top, func(file string, entry fs.DirEntry, err error) error {
		name, relErr := filepath.Rel(top, file)
		switch {
		case ctx.Err() != nil || relErr != nil:
			return cmp.Or(context.Cause(ctx), relErr)
		case ondisk.IsAbsent(err):
			// A running box may delete files during the walk.
		case err != nil && known.folders[name]:
			return err
		case err != nil:
			p.omit(repoapi.Unreadable, file+"/", 0)
		case entry.IsDir():
			return p.classifyFolder(file, name, known)
		default:
			p.classifyFile(tree, name, entry, known)
		}
		return nil
	})
}

// classifyCarried separates the unchanged carried files from those that the box has changed or deleted.
func (p *savePlan) classifyCarried(top string, carried map[string]bool) error {
	placed, err := namesBelow(top, p.workspace.CarriedList)
	if err != nil {
		return err
	}
	edited, err := editedCarried(p.workspace)
	if err != nil {
		return err
	}
	for name := range carried {
		file := filepath.Join(top, name)
		if placed[name] && !edited[file] {
			p.carried[file] = true
			p.omit(repoapi.Carried, file, 0)
		} else {
			p.report.CarriedChanged = append(p.report.CarriedChanged, text.Exact(p.relative(file)))
		}
	}
	return nil
}

func changeTime(file string) (nanoseconds int64, exists bool) {
	var stat unix.Stat_t
	err := unix.Lstat(file, &stat)
	return stat.Ctim.Nano(), err == nil
}

func (p *savePlan) classifyFolder(dir, name string, known treeFiles) error {
	switch {
	case name == ".":
	case p.seen[dir]:
		return fs.SkipDir
	case known.folders[name] || known.tracked[name]:
	case path.Base(name) == ".git", ondisk.Exists(dir+"/.git") && !slices.Contains(repoapi.DependencyFolders, path.Base(name)):
		p.addExtra(dir, dir)
		return fs.SkipDir
	case slices.Contains(repoapi.DependencyFolders, path.Base(name)):
		p.omit(repoapi.Dependencies, dir+"/", 0)
		return fs.SkipDir
	}
	info, err := os.Lstat(dir)
	if err != nil || dir == p.workspace.Dir {
		return nil //nolint:nilerr // A running box may have just removed the folder.
	}
	if !known.folders[name] || info.Mode().Perm() != 0o755 || isEmpty(dir) {
		p.folders = append(p.folders, dir)
	}
	return nil
}

func isEmpty(dir string) bool {
	folder, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1) // An empty folder gives io.EOF.
	return len(names) == 0
}

func (p *savePlan) classifyFile(tree *workTree, name string, entry fs.DirEntry, known treeFiles) {
	file := filepath.Join(tree.git.Dir, name)
	if !entry.Type().IsRegular() && entry.Type() != fs.ModeSymlink {
		return
	}
	isWork := known.tracked[name] || known.untracked[name] || name == ".git"
	if known.untracked[name] && len(known.bulky) > 0 {
		info, err := entry.Info()
		isWork = err != nil || !slices.Contains(known.bulky, fingerprint(name, info))
	}
	if isWork {
		p.work[tree] = append(p.work[tree], name)
	} else if !p.carried[file] {
		group := name
		for !known.folders[path.Dir(group)] {
			group = path.Dir(group)
		}
		p.addExtra(filepath.Join(tree.git.Dir, group), file)
	}
}

func (p *savePlan) omits(reason repoapi.Reason) bool {
	return slices.ContainsFunc(p.report.Omitted, func(o repoapi.Omission) bool { return o.Reason == reason })
}

// omit adds a file that is not saved to the report.
func (p *savePlan) omit(reason repoapi.Reason, file string, size int64) {
	i := slices.IndexFunc(p.report.Omitted, func(o repoapi.Omission) bool { return o.Reason == reason })
	if i < 0 {
		i = len(p.report.Omitted)
		p.report.Omitted = append(p.report.Omitted, repoapi.Omission{Reason: reason})
	}
	omission := &p.report.Omitted[i]
	omission.Count++
	omission.Size += size
	if len(omission.Names) < repoapi.MaxNamed {
		omission.Names = append(omission.Names, text.Exact(p.relative(file)))
	}
}
