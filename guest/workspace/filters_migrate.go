package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
)

// migrateFilters upgrades the repositories of a box of format version 1, which had local filter scripts and a
// pre-commit hook.
func migrateFilters(ctx context.Context, records []repoRecord, workspace string) (err error) {
	for _, r := range records {
		repo := git.Repo{Dir: filepath.Join(workspace, r.Path), GitDir: r.GitDir}
		config := readGitFile(r.GitDir, "config")
		if strings.Contains(config, oldFilter) || strings.Contains(config, "requiredfilter") {
			err = errors.Join(err, migrateRepoFilters(ctx, repo, r.Path))
		}
	}
	return err
}

const (
	oldFilter   = "agentbox/filter"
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
		if strings.Contains(config.Filter(name).Clean, oldFilter) {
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
	old := []string{oldFilter, oldFilter + ".pairs", oldFilter + ".objects"}
	if strings.Contains(readGitFile(repo.GitDir, "hooks/pre-commit"), "agentbox.requiredFilter") {
		old = append(old, "hooks/pre-commit")
	}
	for _, name := range old {
		err = errors.Join(err, os.RemoveAll(filepath.Join(repo.GitDir, name)))
	}
	return err
}

// unstageUnfiltered unstages the files that were staged without their filter. Only the old hook prevented committing
// them that way.
func unstageUnfiltered(ctx context.Context, repo git.Repo, filters []string) error {
	status, err := git.Status(ctx, repo)
	if err != nil {
		return err
	}
	var names []string
	for _, c := range status {
		fullyStaged := !c.Untracked() && !c.Unmerged() && c.Staged() != '.' && c.Unstaged() == '.'
		if !fullyStaged || !c.InIndex().Regular() {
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
