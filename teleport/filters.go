package teleport

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// carryFilters has the box use each of the host's filters, even one that no file uses yet.
func (c *Capture) carryFilters(k *checkout) {
	k.manifest.Filters = k.config.Filters()
	for _, name := range k.manifest.Filters {
		// Git smudges a blob before it hands it to textconv, so this shows an encrypted file's changes as the host does.
		if k.config.Get("diff."+name+".textconv") != "" {
			k.manifest.Config.Add("diff."+name+".textconv", "cat")
		}
		if !slices.Contains(k.usedFilters, name) {
			continue
		}
		if files := git.FilesRunBy(k.Git(), k.config.Filter(name), c.checkouts[0].WorkTree); len(files) > 0 {
			c.notice("The git filter %s runs %s, so the box waits for your approval whenever that is new or has changed.", name, text.Some(files, 3))
		}
	}
}

// filterSettings are those of the box's repository. The guest is the filter of LFS too, where the box lacks git-lfs.
func (a *arrival) filterSettings() git.Config {
	filters := slices.Concat(a.Filters, a.RequiredFilters)
	if _, err := exec.LookPath("git-lfs"); a.LFS && err == nil {
		return slices.Concat(guestapi.FilterSettings(a.Path, filters), guestapi.LFSSettings(), git.Config{{Key: "lfs.skipdownloaderrors", Value: "true"}})
	} else if a.LFS {
		filters = append(filters, git.LFSFilter)
	}
	return guestapi.FilterSettings(a.Path, filters)
}

// filteredStamps are for the files behind a filter that the host has found clean, so that the box need not have each one converted.
func (a *arrival) filteredStamps() map[string]stamp {
	stamps := map[string]stamp{}
	for _, name := range a.lists[listFilteredClean] {
		file := filepath.Join(a.repo.Dir, name)
		// A file keeps its time on the way. A later one has changed since the host looked.
		if info, err := os.Lstat(file); err == nil && info.ModTime().Unix() < a.Scanned {
			stamps[name], _ = stampOf(file)
		}
	}
	return stamps
}

// Unfiltered is a file that is left as it was staged, because the host's filter did not convert it.
type Unfiltered struct {
	Name   text.Exact `json:"name"`
	Reason string     `json:"reason"`
}

// unfilteredList is a file in which the guest's filter notes what the host did not convert.
type unfilteredList string

func newUnfilteredList() unfilteredList {
	return unfilteredList(filepath.Join(os.TempDir(), "agentbox-unfiltered-"+store.NewID()))
}

// on returns a Repo in which such a file fails no command, and counts as empty.
func (l unfilteredList) on(repo git.Repo) git.Repo {
	return repo.WithEnv(guestapi.UnfilteredVariable + "=" + string(l))
}

func (l unfilteredList) take() (files []Unfiltered, err error) {
	defer ondisk.Discard(string(l))
	content, err := ondisk.ReadOptional(string(l))
	for record := range slices.Chunk(git.Split(string(content), 0), 2) {
		files = append(files, Unfiltered{Name: text.Exact(record[0]), Reason: record[len(record)-1]})
	}
	return files, err
}

// boxStatus counts a file that the host does not convert as changed.
func boxStatus(ctx context.Context, repo git.Repo) ([]git.Change, error) {
	return git.Status(ctx, unfilteredList(os.DevNull).on(repo))
}

func (k *knownRepo) readFilters(ctx context.Context, repo git.Repo) error {
	config, err := git.ReadConfig(ctx, repo)
	k.Filters = config.Filters()
	if len(k.Filters) == 0 {
		return err
	}
	// A checkout that git cannot read must not keep the box from being saved.
	tracked, _ := repo.Pipe(ctx, nil, "ls-files", "-z")
	filters, _ := git.FiltersOf(ctx, repo, git.Split(tracked, 0))
	k.Filtered = map[text.Exact]string{}
	for name, filter := range filters {
		if slices.Contains(k.Filters, filter) {
			k.Filtered[text.Exact(name)] = filter
		}
	}
	return nil
}

// withoutTheirFilter lists the files that the host filters, and whose attributes in the box say otherwise.
func (k knownRepo) withoutTheirFilter(ctx context.Context, repo git.Repo) ([]string, error) {
	if len(k.Filtered) == 0 {
		return nil, nil
	}
	names := text.Convert[string](slices.Collect(maps.Keys(k.Filtered)))
	filters, err := git.FiltersOf(ctx, repo, names)
	return slices.DeleteFunc(names, func(name string) bool { return filters[name] == k.Filtered[text.Exact(name)] }), err
}

// migrateFilters replaces the stand-in filters and the hook in the repositories of a box of format version 1.
func migrateFilters(ctx context.Context, residents []resident, workspace string) (err error) {
	for _, r := range residents {
		repo := git.Repo{Dir: filepath.Join(workspace, r.Path), GitDir: r.GitDir}
		config, _ := os.ReadFile(filepath.Join(r.GitDir, "config")) // The box may have removed it.
		if strings.Contains(string(config), oldStandIn) || strings.Contains(string(config), "requiredfilter") {
			err = errors.Join(err, migrateRepoFilters(ctx, repo, r.Path))
		}
	}
	return err
}

const (
	oldStandIn  = "agentbox/filter"
	oldRequired = "agentbox.requiredfilter"
)

func migrateRepoFilters(ctx context.Context, repo git.Repo, path string) error {
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return err
	}
	filters := config.All(oldRequired)
	var steps [][]string
	for _, name := range config.Subsections("filter", "clean") {
		if strings.Contains(config.Filter(name).Clean, oldStandIn) {
			filters = append(filters, name)
			steps = append(steps, []string{"--unset-all", "filter." + name + ".clean"}, []string{"--unset-all", "filter." + name + ".smudge"})
		}
	}
	for _, setting := range guestapi.FilterSettings(path, filters) {
		steps = slices.Insert(steps, 0, []string{"--replace-all", setting.Key, setting.Value})
	}
	if config.Get(oldRequired) != "" {
		steps = append(steps, []string{"--unset-all", oldRequired})
	}
	if err := unstageUnfiltered(ctx, repo, filters); err != nil {
		return err
	}
	for _, args := range steps {
		if err := repo.Run(ctx, append([]string{"config", "--local"}, args...)...); err != nil {
			return err
		}
	}
	old := []string{oldStandIn, oldStandIn + ".pairs", oldStandIn + ".objects"}
	if strings.Contains(gitFile(repo, "hooks/pre-commit"), "agentbox.requiredFilter") {
		old = append(old, "hooks/pre-commit")
	}
	for _, name := range old {
		err = errors.Join(err, os.RemoveAll(filepath.Join(repo.GitDir, name)))
	}
	return err
}

// unstageUnfiltered unstages the files that were staged with their very bytes. Only the hook kept them from being committed so.
func unstageUnfiltered(ctx context.Context, repo git.Repo, filters []string) error {
	status, err := git.Status(ctx, repo)
	if err != nil {
		return err
	}
	var names []string
	for _, c := range status {
		if c.Untracked() || c.Unmerged() || c.Staged() == '.' || c.Unstaged() != '.' || !c.InIndex().Regular() {
			continue
		}
		filterOf, filterErr := git.FiltersOf(ctx, repo, []string{c.Path()})
		ids, hashErr := git.HashFiles(ctx, repo, []string{c.Path()}, "--no-filters")
		if err := errors.Join(filterErr, hashErr); err != nil {
			return err
		}
		if slices.Contains(filters, filterOf[c.Path()]) && ids[0] == c.InIndex().ID {
			names = append(names, c.Path())
		}
	}
	return repo.WithEnv("GIT_LITERAL_PATHSPECS=1").Feed(ctx, names, "reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul")
}
