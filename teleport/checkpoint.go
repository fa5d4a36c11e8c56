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
)

// A checkpoint keeps a workspace's ignored files, its clean tracked files, and the packs that came
// from the host. These files say which those are.
const (
	// inheritedList, in the state folder, has an index entry for each clean file, with its path in
	// the workspace, and a gitlink for each repository.
	inheritedList = "inherited"
	// hostPacks, in a git directory, names the pack files from the host. hostTips are the commits
	// whose whole history is in them.
	hostPacks = "agentbox/packs"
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
}

const opBequeath link.Op[link.None, Inheritance] = "bequeath"

// Bequeath readies a box's workspace for a checkpoint. The box's own work is not disturbed.
func Bequeath(ctx context.Context, client *link.Client) (Inheritance, error) {
	inheritance, err := opBequeath.Call(ctx, client, link.None{})
	for repo, tips := range inheritance.Known {
		inheritance.Known[repo] = slices.DeleteFunc(tips, func(id string) bool { return !git.IsID(id) })
	}
	return inheritance, err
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
	var kept []string
	for _, r := range residents {
		files, err := w.bequeathRepo(ctx, r.Path, residents, &inheritance)
		if err != nil {
			return inheritance, fmt.Errorf("read %s: %w", filepath.Join(w.Dir, r.Path), err)
		}
		kept = append(append(kept, files...), modeGitlink+" - 0\t"+r.Path)
	}
	if err := os.WriteFile(filepath.Join(w.StateDir, inheritedList), git.Join(kept, 0).Bytes(), 0o644); err != nil {
		return inheritance, err
	}
	return inheritance, inheritance.omitAllBut(w.StateDir, append([]string{inheritedList}, w.Heritable...)...)
}

// bequeathRepo omits all that is uncommitted, the env files, and all of git but the host's packs.
// It returns the entries of the files that stay.
func (w Workspace) bequeathRepo(ctx context.Context, repoPath string, residents []resident, inheritance *Inheritance) (kept []string, err error) {
	repo, err := w.repo(ctx, repoPath)
	if err != nil {
		return nil, err
	}
	status, statusErr := readStatus(ctx, repo)
	index, indexErr := readIndex(ctx, repo)
	envFiles, envErr := ignoredFiles(ctx, repo, IsEnvFile)
	if err := errors.Join(statusErr, indexErr, envErr); err != nil {
		return nil, err
	}
	dirty := map[string]bool{}
	for _, c := range status {
		dirty[strings.TrimSuffix(c.path(), "/")] = true
	}
	for _, e := range index {
		if e.hidden() {
			dirty[e.path()] = true
		} else if !dirty[e.path()] && e.mode() != modeGitlink {
			kept = append(kept, strings.TrimSuffix(e.info, e.path())+path.Join(repoPath, e.path()))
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

	packs, packsErr := readOptional(filepath.Join(repo.GitDir, hostPacks))
	tips, tipsErr := readOptional(filepath.Join(repo.GitDir, hostTips))
	packDir, names := filepath.Join(repo.GitDir, "objects/pack"), strings.Fields(string(packs))
	// A git gc in the box has mixed the host's objects with the box's own.
	if tips == nil || slices.ContainsFunc(names, func(name string) bool { return !exists(filepath.Join(packDir, name)) }) {
		inheritance.omit(repo.GitDir)
		return kept, errors.Join(packsErr, tipsErr)
	}
	inheritance.Known[repoPath] = strings.Fields(string(tips))
	return kept, errors.Join(packsErr, inheritance.omitAllBut(repo.GitDir, "objects"),
		inheritance.omitAllBut(filepath.Dir(packDir), "pack"), inheritance.omitAllBut(packDir, names...))
}

// noteHostPacks records that the given pack files are the host's, and that with those noted before
// they hold the whole history of tips, which may be none.
func noteHostPacks(gitDir string, packs, tips []string) error {
	before, err := readOptional(filepath.Join(gitDir, hostPacks))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(filepath.Join(gitDir, hostPacks)), 0o755)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(gitDir, hostPacks), append(before, lines(packs)...), 0o644); err != nil || len(tips) == 0 {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, hostTips), lines(tips), 0o644)
}

// notePacks records what a new repository has been given.
func (a *arrival) notePacks(context.Context) error {
	entries, err := os.ReadDir(a.gitFile("objects/pack"))
	if err != nil {
		return err
	}
	var packs, tips []string
	for _, entry := range entries {
		packs = append(packs, entry.Name())
	}
	for name, id := range a.Refs {
		// Tags could be thousands, and are in the history of these.
		whole := len(a.Shallow) == 0 && !a.Partial && a.Borrow == ""
		if whole && (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/remotes/")) {
			tips = append(tips, id)
		}
	}
	return noteHostPacks(a.repo.GitDir, packs, tips)
}

// inherit sets the commits that the box has from its checkpoint, if they spare sending any.
func (k *checkout) inherit(ctx context.Context, options Options) error {
	if options.Depth > 0 || options.Borrow || k.manifest.Partial || exists(filepath.Join(k.CommonDir, "shallow")) {
		return nil
	}
	objects, err := k.Git().Objects(ctx, options.Known[k.Path]...)
	for _, object := range objects {
		if object.ID != "" {
			k.history.known = append(k.history.known, "^"+object.ID)
		}
	}
	return err
}
