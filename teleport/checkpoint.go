package teleport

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
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// A checkpoint keeps a workspace's ignored files, its clean tracked files, and the packs of the
// host's history. These files say which those are.
const (
	// inheritedList, in the state folder, has an index entry for each clean file, with its path in
	// the workspace, and a gitlink for each repository.
	inheritedList = "inherited"
	// hostPacks, in a git directory, names pack files that hold the history of hostTips and nothing uncommitted.
	// hostTips are commits that the host has sent with their whole history.
	hostPacks = "agentbox/history-packs"
	hostTips  = "agentbox/tips"
)

// Inheritance is what a checkpoint of a workspace passes on.
type Inheritance struct {
	// Omit lists the paths in the box that are this box's own, or secret.
	Omit [][]byte `json:"omit"`
	// EnvFiles are those among them that the user may miss, relative to the workspace.
	EnvFiles []string `json:"envFiles,omitempty"`
	// Known maps each repository's path to commits that need not be sent again.
	Known map[string][]string `json:"known,omitempty"`
	// Seal is of the tracked files that stay, from before they were read.
	Seal string `json:"seal,omitempty"`
}

const (
	opPrepareCheckpoint link.Op[link.None, Inheritance] = "bequeath"
	opSeal              link.Op[link.None, string]      = "seal"
)

// PrepareCheckpoint readies a box's workspace for a checkpoint. The box's own work is not disturbed.
func PrepareCheckpoint(ctx context.Context, client *link.Client) (Inheritance, error) {
	inheritance, err := opPrepareCheckpoint.Call(ctx, client, link.None{})
	for repo, tips := range inheritance.Known {
		inheritance.Known[repo] = slices.DeleteFunc(tips, func(id string) bool { return !git.IsID(id) })
	}
	return inheritance, err
}

// Intact reports whether the tracked files are known to be as PrepareCheckpoint found them. If they are once the
// checkpoint has been taken, a box from it need not read them.
func (i *Inheritance) Intact(ctx context.Context, client *link.Client) bool {
	seal, err := opSeal.Call(ctx, client, link.None{})
	return err == nil && seal == i.Seal
}

func (w Workspace) seal(context.Context, link.None) (string, error) {
	list, err := os.ReadFile(filepath.Join(w.StateDir, inheritedList))
	return sealOf(w.Dir, git.Split(string(list), 0)), err
}

func (i *Inheritance) omit(parts ...string) { i.Omit = append(i.Omit, []byte(filepath.Join(parts...))) }

// omitAllBut omits each entry of dir that is not among the kept.
func (i *Inheritance) omitAllBut(dir string, kept ...string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(kept, entry.Name()) {
			i.omit(dir, entry.Name())
		}
	}
	return err
}

func (w Workspace) bequeath(ctx context.Context, _ link.None) (Inheritance, error) {
	inheritance := Inheritance{Known: map[string][]string{}}
	residents, err := w.residents()
	if err != nil {
		return inheritance, err
	}
	kept := make([][]string, len(residents))
	for i, r := range residents {
		files, err := w.bequeathRepo(ctx, r.Path, residents, &inheritance)
		if err != nil {
			return inheritance, fmt.Errorf("read %s: %w", filepath.Join(w.Dir, r.Path), err)
		}
		kept[i] = slices.Concat(files, []string{git.ModeGitlink + " - 0\t" + r.Path})
	}
	inheritance.Seal = sealOf(w.Dir, slices.Concat(kept...))
	for i, r := range residents {
		if err := w.omitAltered(ctx, r.Path, kept[i], &inheritance); err != nil {
			return inheritance, fmt.Errorf("read the files of %s: %w", filepath.Join(w.Dir, r.Path), err)
		}
	}
	if err := os.WriteFile(filepath.Join(w.StateDir, inheritedList), git.Join(slices.Concat(kept...), 0).Bytes(), 0o644); err != nil {
		return inheritance, err
	}
	return inheritance, inheritance.omitAllBut(w.StateDir, append([]string{inheritedList}, w.Heritable...)...)
}

// omitAltered omits each file that has other bytes than its blob, and takes the id from its entry.
// Git calls such a file clean if it differs only by a filter or by its line endings.
func (w Workspace) omitAltered(ctx context.Context, repoPath string, entries []string, inheritance *Inheritance) error {
	repo, err := w.repo(ctx, repoPath)
	if err != nil {
		return err
	}
	var files []string
	for _, info := range entries {
		if e := (git.Entry{Info: info}); e.Regular() {
			files = append(files, filepath.Join(w.Dir, e.Path()))
		}
	}
	ids, err := git.HashFiles(ctx, repo, files, "--no-filters")
	if err != nil {
		ids = make([]string, len(files)) // One has just gone, or cannot be read. None is vouched for.
	}
	for i, info := range entries {
		if e := (git.Entry{Info: info}); e.Regular() {
			if ids[0] != e.ID() {
				entries[i] = e.Mode() + " - 0\t" + e.Path()
				inheritance.omit(w.Dir, e.Path())
			}
			ids = ids[1:]
		}
	}
	return ctx.Err()
}

// bequeathRepo omits all that is uncommitted, the linked worktrees, the env files, and all of git but the host's packs.
// It returns the entries of the files that stay.
func (w Workspace) bequeathRepo(ctx context.Context, repoPath string, residents []resident, inheritance *Inheritance) (kept []string, err error) {
	repo, err := w.repo(ctx, repoPath)
	if err != nil {
		return nil, err
	}
	status, statusErr := boxStatus(ctx, repo)
	index, indexErr := git.ReadIndex(ctx, repo)
	envFiles, envErr := ignoredFiles(ctx, repo, IsEnvFile)
	trees, treesErr := workTrees(ctx, repo)
	if err := errors.Join(statusErr, indexErr, envErr, treesErr); err != nil {
		return nil, err
	}
	for _, tree := range trees {
		if tree.Dir != repo.Dir {
			inheritance.omit(tree.Dir)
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
		inheritance.EnvFiles = append(inheritance.EnvFiles, path.Join(repoPath, name))
	}
	for name := range dirty {
		if !slices.ContainsFunc(residents, func(r resident) bool { return r.Path == path.Join(repoPath, name) }) {
			inheritance.omit(repo.Dir, name)
		}
	}

	packs, tips, err := historyPacks(ctx, repo)
	if len(packs) == 0 {
		inheritance.omit(repo.GitDir)
		return kept, err
	}
	inheritance.Known[repoPath] = tips
	return kept, errors.Join(
		inheritance.omitAllBut(repo.GitDir, "objects", path.Dir(hostPacks)),
		inheritance.omitAllBut(filepath.Join(repo.GitDir, path.Dir(hostPacks)), path.Base(hostPacks)),
		inheritance.omitAllBut(filepath.Join(repo.GitDir, "objects"), "pack"),
		inheritance.omitAllBut(filepath.Join(repo.GitDir, "objects/pack"), packs...))
}

// inherit sets the commits that the box has from its checkpoint, if they spare sending any.
func (k *checkout) inherit(ctx context.Context, options Options) error {
	k.manifest.Intact = options.Intact
	if options.Depth > 0 || options.Borrow || k.manifest.Partial || ondisk.Exists(filepath.Join(k.CommonDir, "shallow")) {
		return nil
	}
	objects, err := git.LookupObjects(ctx, k.Git(), options.Known[k.Path]...)
	for _, object := range objects {
		if object.ID != "" {
			k.history.known = append(k.history.known, "^"+object.ID)
		}
	}
	return err
}
