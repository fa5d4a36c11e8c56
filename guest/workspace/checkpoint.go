package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/privatefile"
	"agentbox/schema"
)

// A checkpoint keeps a workspace's ignored files, its clean tracked files, and the packs of the host's history. These
// files record which those are.
const (
	// baseFilesList, in the state folder, has an index entry for each clean file, with its path in
	// the workspace, and a gitlink for each repository.
	baseFilesList = "inherited"
	// hostTips, in a git directory, lists commits that the host has sent with their whole history.
	hostTips = "agentbox/tips"
	// hostPacks lists the pack files that hold that history and nothing uncommitted.
	hostPacks = "agentbox/history-packs"
)

func (w Workspace) keptFilesHash(context.Context, link.None) (string, error) {
	list, err := os.ReadFile(filepath.Join(w.StateDir, baseFilesList))
	return statHash(w.Dir, git.Split(string(list), 0)), err
}

// pathList collects absolute paths, which can be any bytes.
type pathList [][]byte

func (l *pathList) add(parts ...string) { *l = append(*l, []byte(filepath.Join(parts...))) }

// addAllExcept adds each entry of dir that is not among kept.
func (l *pathList) addAllExcept(dir string, kept ...string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(kept, entry.Name()) {
			l.add(dir, entry.Name())
		}
	}
	return err
}

// checkpointPlanner works out what a checkpoint of the workspace leaves out.
type checkpointPlanner struct {
	workspace Workspace
	records   []repoRecord
	plan      repoapi.CheckpointPlan
	omit      pathList
}

func (w Workspace) prepareCheckpoint(ctx context.Context, _ link.None) (repoapi.CheckpointPlan, error) {
	records, err := w.readRecords()
	if err != nil {
		return repoapi.CheckpointPlan{}, err
	}
	p := &checkpointPlanner{workspace: w, records: records, plan: repoapi.CheckpointPlan{Known: map[string][]string{}}}
	kept := make([][]string, len(records))
	for i, r := range records {
		files, err := p.planRepo(ctx, r.Path)
		if err != nil {
			return p.plan, fmt.Errorf("read %s: %w", filepath.Join(w.Dir, r.Path), err)
		}
		kept[i] = slices.Concat(files, []string{git.ModeGitlink + " - 0\t" + r.Path})
	}
	p.plan.StatHash = statHash(w.Dir, slices.Concat(kept...))
	for i, r := range records {
		if err := p.omitAltered(ctx, r.Path, kept[i]); err != nil {
			return p.plan, fmt.Errorf("read the files of %s: %w", filepath.Join(w.Dir, r.Path), err)
		}
	}
	if err := os.WriteFile(filepath.Join(w.StateDir, baseFilesList), git.Join(slices.Concat(kept...), 0).Bytes(), 0o644); err != nil {
		return p.plan, err
	}
	err = p.omit.addAllExcept(w.StateDir, append([]string{baseFilesList}, w.CheckpointKeeps...)...)
	p.plan.Omit = p.omit
	return p.plan, err
}

// omitAltered omits each file whose bytes differ from its blob's, and clears the id in its entry. Git calls such a
// file clean if it differs only by a filter or by its line endings.
func (p *checkpointPlanner) omitAltered(ctx context.Context, repoPath string, entries []string) error {
	repo, err := p.workspace.repo(ctx, repoPath)
	if err != nil {
		return err
	}
	var files []string
	for _, info := range entries {
		if e := (git.Entry{Info: info}); e.Regular() {
			files = append(files, filepath.Join(p.workspace.Dir, e.Path()))
		}
	}
	ids, err := git.HashFiles(ctx, repo, files, "--no-filters")
	if err != nil {
		ids = make([]string, len(files)) // A file is missing or unreadable, so omit them all.
	}
	for i, info := range entries {
		if e := (git.Entry{Info: info}); e.Regular() {
			if ids[0] != e.ID() {
				entries[i] = e.Mode() + " - 0\t" + e.Path()
				p.omit.add(p.workspace.Dir, e.Path())
			}
			ids = ids[1:]
		}
	}
	return ctx.Err()
}

// planRepo omits uncommitted files, linked worktrees, env files, and everything in the git directory but the host's
// packs. It returns the index entries of the files that stay.
func (p *checkpointPlanner) planRepo(ctx context.Context, repoPath string) (kept []string, err error) {
	repo, err := p.workspace.repo(ctx, repoPath)
	if err != nil {
		return nil, err
	}
	status, err := boxStatus(ctx, repo)
	if err != nil {
		return nil, err
	}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return nil, err
	}
	envFiles, err := findIgnored(ctx, repo, privatefile.IsEnvFile)
	if err != nil {
		return nil, err
	}
	trees, err := workTrees(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, tree := range trees {
		if tree.Dir != repo.Dir {
			p.omit.add(tree.Dir)
		}
	}
	dirty := map[string]bool{}
	for _, c := range status {
		dirty[strings.TrimSuffix(c.Path(), "/")] = true
	}
	for _, e := range index {
		if e.Hidden() {
			dirty[e.Path()] = true
		} else if !dirty[e.Path()] && e.Mode() != git.ModeGitlink {
			kept = append(kept, strings.TrimSuffix(e.Info, e.Path())+path.Join(repoPath, e.Path()))
		}
	}
	for _, name := range envFiles {
		dirty[name] = true
		p.plan.EnvFiles = append(p.plan.EnvFiles, path.Join(repoPath, name))
	}
	// A new box gets the host's agentbox.yaml, also if git ignores it.
	if repoPath == "." && !slices.ContainsFunc(index, func(e git.Entry) bool { return e.Path() == schema.FileName }) {
		dirty[schema.FileName] = true
	}
	if err := omitAgentFiles(repo, index, dirty); err != nil {
		return nil, err
	}
	for name := range dirty {
		if !slices.ContainsFunc(p.records, func(r repoRecord) bool { return r.Path == path.Join(repoPath, name) }) {
			p.omit.add(repo.Dir, name)
		}
	}

	packs, tips, err := historyPacks(ctx, repo)
	if len(packs) == 0 {
		p.omit.add(repo.GitDir)
		return kept, err
	}
	p.plan.Known[repoPath] = tips
	return kept, errors.Join(
		p.omit.addAllExcept(repo.GitDir, "objects", path.Dir(hostPacks)),
		p.omit.addAllExcept(filepath.Join(repo.GitDir, path.Dir(hostPacks)), path.Base(hostPacks)),
		p.omit.addAllExcept(filepath.Join(repo.GitDir, "objects"), "pack"),
		p.omit.addAllExcept(filepath.Join(repo.GitDir, "objects/pack"), packs...))
}
