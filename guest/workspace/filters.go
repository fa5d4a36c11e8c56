package workspace

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// filterSettings returns the filter configuration of the box's repository. If the box lacks git-lfs, the guest acts as
// the LFS filter too.
func (r *repoRestore) filterSettings() git.Config {
	filters := slices.Concat(r.Filters, r.RequiredFilters)
	if _, err := exec.LookPath("git-lfs"); r.LFS && err == nil {
		return slices.Concat(guestapi.FilterSettings(r.Path, filters), guestapi.LFSSettings(), git.Config{{Key: "lfs.skipdownloaderrors", Value: "true"}})
	} else if r.LFS {
		filters = append(filters, git.LFSFilter)
	}
	return guestapi.FilterSettings(r.Path, filters)
}

// filteredStatData returns the stat data of the filtered files that the host found clean, so that git in the box need
// not have the host convert each one.
func (r *repoRestore) filteredStatData() map[string]statData {
	stats := map[string]statData{}
	for _, name := range r.lists[repoapi.ListFilteredClean] {
		file := filepath.Join(r.repo.Dir, name)
		// A sent file keeps its timestamp. If that is after the scan, the file may have changed since.
		if info, err := os.Lstat(file); err == nil && info.ModTime().Unix() < r.Scanned {
			stats[name], _ = statDataOf(file)
		}
	}
	return stats
}

// unfilteredList is the path of a file in which the guest's filter lists the files that the host did not convert.
type unfilteredList string

func newUnfilteredList() unfilteredList {
	return unfilteredList(filepath.Join(os.TempDir(), "agentbox-unfiltered-"+rand.Text()))
}

// on returns a Repo in which the filter lists such a file and converts it to an empty blob, instead of failing.
func (l unfilteredList) on(repo git.Repo) git.Repo {
	return repo.WithEnv(guestapi.UnfilteredVariable + "=" + string(l))
}

func (l unfilteredList) readAndDelete() (files []repoapi.Unfiltered, err error) {
	defer ondisk.Discard(string(l))
	fields, err := readList(string(l))
	for record := range slices.Chunk(fields, 2) {
		files = append(files, repoapi.Unfiltered{Name: text.Exact(record[0]), Reason: record[len(record)-1]})
	}
	return files, err
}

// boxStatus is git.Status, but reports a file that the host does not convert as changed, instead of failing.
func boxStatus(ctx context.Context, repo git.Repo) ([]git.Change, error) {
	return git.Status(ctx, unfilteredList(os.DevNull).on(repo))
}

// filesMissingFilter lists the files that have a filter on the host, but another or none in the box.
func filesMissingFilter(ctx context.Context, repo git.Repo, host repoapi.HostRepo) ([]string, error) {
	if len(host.Filtered) == 0 {
		return nil, nil
	}
	names := text.Convert[string](slices.Collect(maps.Keys(host.Filtered)))
	filters, err := git.FiltersOf(ctx, repo, names)
	return slices.DeleteFunc(names, func(name string) bool { return filters[name] == host.Filtered[text.Exact(name)] }), err
}
