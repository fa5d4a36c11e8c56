package teleport

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
)

// cleanFile is a file that git finds unchanged.
type cleanFile struct {
	git.Entry
	size int64
	stat fs.FileMode
	// absent is set for a file behind a loop of symbolic links, which git does not report.
	absent bool
}

// addClean decides how each clean file reaches the box. If its bytes equal its blob's, the box checks it out.
// Otherwise it is sent. Converted line endings show in the size, but a filter or an encoding may not, so such files
// are always sent.
func (k *checkout) addClean(ctx context.Context) error {
	clean := k.clean
	if len(clean) == 0 {
		return nil
	}
	ids := make([]string, len(clean))
	for i, f := range clean {
		ids[i] = f.ID()
	}
	var blobs []git.Object
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		blobs, err = git.LookupObjects(ctx, k.Git(), ids...)
		return err
	})
	group.Go(func() error { return statAll(k.WorkTree, clean) })
	if err := group.Wait(); err != nil {
		return err
	}

	k.manifest.Umask = usualUmask(clean)
	checksOutLinks := k.config.Bool("core.symlinks", true)
	for i, f := range clean {
		if f.absent {
			continue
		}
		filter, converted := k.converted[f.Path()]
		if filter != "" && filter != git.LFSFilter && f.stat.IsRegular() {
			k.lists.Add(repoapi.ListFilteredClean, f.Path())
		}
		if converted || blobs[i].Size != f.size || !f.stat.IsRegular() && !checksOutLinks {
			k.files = append(k.files, file{path: f.Path(), size: f.size})
			continue
		}
		k.lists.Add(repoapi.ListCheckout, f.Path())
		if f.stat.IsRegular() && f.stat.Perm() != f.Permissions(k.manifest.Umask) {
			k.lists.Add(repoapi.ListModes, fmt.Sprintf("%o %s", f.stat.Perm(), f.Path()))
		}
	}
	return nil
}

func statAll(top string, clean []cleanFile) error {
	for i, f := range clean {
		info, err := os.Lstat(top + "/" + f.Path())
		if ondisk.IsAbsent(err) {
			clean[i].absent = true
			continue
		} else if err != nil {
			return err
		}
		clean[i].size = info.Size()
		clean[i].stat = info.Mode()
	}
	return nil
}

// usualUmask returns the umask that gives the most files their mode. That saves time, since git has to read again each
// file whose mode is changed after the checkout.
func usualUmask(clean []cleanFile) fs.FileMode {
	usual := repoapi.DefaultUmask
	votes := map[fs.FileMode]int{}
	for _, f := range clean {
		if f.absent || !f.stat.IsRegular() {
			continue
		}
		mayEnter := f.stat & 0o044 >> 2
		umask := 0o077 &^ (f.stat | mayEnter)
		votes[umask]++
		if votes[umask] > votes[usual] {
			usual = umask
		}
	}
	return usual
}

// conversions finds the files that git converts, and fills in usedFilters.
func (k *checkout) conversions(ctx context.Context) (map[string]string, error) {
	paths := make([]string, 0, len(k.index))
	for _, e := range k.index {
		paths = append(paths, e.Path())
	}
	for _, f := range k.files {
		if f.untracked {
			paths = append(paths, f.path)
		}
	}
	// With --all, git prints nothing for the many files that have no attributes.
	out, err := k.Git().Pipe(ctx, git.Join(paths, 0), "check-attr", "-z", "--stdin", "--all")
	if err != nil {
		return nil, err
	}
	filters := k.config.Filters()
	if k.config.Filter(git.LFSFilter).Defined() {
		filters = append(filters, git.LFSFilter)
	}
	conversions := map[string]string{}
	for record := range slices.Chunk(git.Split(out, 0), 3) {
		name := record[0]
		attribute := record[1]
		value := record[2]
		switch {
		case attribute == "filter" && slices.Contains(filters, value):
			conversions[name] = value
			if !slices.Contains(k.usedFilters, value) {
				k.usedFilters = append(k.usedFilters, value)
			}
		case attribute == "working-tree-encoding" && conversions[name] == "":
			conversions[name] = ""
		}
	}
	return conversions, nil
}
