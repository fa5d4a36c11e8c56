package workspace

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// manyFiles is the number of files above which an ignored folder is treated as a cache.
const manyFiles = 1000

// extra is an ignored file, or a whole repository, that is saved entirely or not at all.
type extra struct {
	name string
	// group is the outermost ignored folder that it is in, or else its name.
	group string
	files []string
	size  int64
}

// addExtra adds files and folders as one extra, which is named after the first.
func (p *savePlan) addExtra(group string, roots ...string) {
	e := extra{name: roots[0], group: group}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			// The work tree of another repository is saved with that one.
			if file != root && p.isWorkTree(file) {
				return fs.SkipDir
			}
			if entry.Type().IsRegular() {
				info, err := entry.Info()
				if err != nil {
					return err
				}
				e.size += info.Size()
				if err := unix.Access(file, unix.R_OK); err != nil {
					return err
				}
			}
			e.files = append(e.files, file)
			return nil
		})
		if err != nil && !ondisk.IsAbsent(err) {
			p.omit(repoapi.Unreadable, e.name, 0)
			return
		}
	}
	p.extras = append(p.extras, e)
}

func (p *savePlan) isWorkTree(dir string) bool {
	return p.seen[dir] && slices.ContainsFunc(p.repos, func(r *boxRepo) bool {
		return slices.ContainsFunc(r.trees, func(tree *workTree) bool { return tree.git.Dir == dir })
	})
}

// chooseExtras picks the extras that fit in the limits. It takes small ones first and caches last, so that neither a
// large file nor a cache can displace a small file. It also returns the ones left out, largest first.
func chooseExtras(extras []extra) (chosen []string, left []extra) {
	counts := map[string]int{}
	for _, e := range extras {
		counts[e.group] += len(e.files)
	}
	groupSize := func(e extra) int { return max(counts[e.group], manyFiles) }
	slices.SortStableFunc(extras, func(a, b extra) int {
		return cmp.Or(cmp.Compare(groupSize(a), groupSize(b)), cmp.Compare(a.size, b.size))
	})
	var size int64
	for _, e := range extras {
		if size+e.size > repoapi.MaxIgnoredBytes || len(chosen)+len(e.files) > repoapi.MaxIgnoredFiles {
			left = append(left, e)
			continue
		}
		size += e.size
		chosen = append(chosen, e.files...)
	}
	slices.SortStableFunc(left, func(a, b extra) int { return cmp.Compare(b.size, a.size) })
	return chosen, left
}
