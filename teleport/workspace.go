package teleport

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// Workspace is the box's side of the teleport.
type Workspace struct {
	// Dir is where the project goes, and StateDir where the workspace keeps its own files.
	Dir, StateDir string
	// Heritable names what else in StateDir a checkpoint keeps.
	Heritable []string
	// CarriedList is the file that names what has been carried into the box.
	CarriedList string
	// Conversations are the files and folders outside Dir that are saved with the box.
	Conversations []string

	watcher *Watcher
}

// resident is a repository that was teleported into the workspace.
type resident struct {
	Path   string `json:"path"`
	GitDir string `json:"gitDir"`
}

// Serve adds the workspace's operations to ops, and returns a watcher of its branches.
func (w Workspace) Serve(ops link.Ops) (*Watcher, error) {
	residents, err := w.residents()
	if err != nil {
		return nil, err
	}
	if err := migrateFilters(context.Background(), residents, w.Dir); err != nil {
		slog.Warn("set up the git filters", "error", err)
	}
	w.watcher = newWatcher(residents)
	opRestore.HandleStream(ops, func(ctx context.Context, _ link.None, stream io.ReadWriter) ([]restored, error) {
		return w.restore(ctx, stream)
	})
	opCloneIn.HandleStream(ops, func(ctx context.Context, renames []rename, stream io.ReadWriter) (link.None, error) {
		return link.None{}, w.twinIn(ctx, renames, stream)
	})
	opCloneOut.HandleStream(ops, w.twinOut)
	opHistory.HandleStream(ops, w.receiveHistory)
	opBranches.Handle(ops, w.branches)
	w.serveLooks(ops)
	w.serveSaving(ops)
	opPrepareCheckpoint.Handle(ops, w.bequeath)
	opSeal.Handle(ops, w.seal)
	opLooseFiles.Handle(ops, w.looseFiles)
	opUploadPack.HandleStream(ops, uploadPack)
	opLFSObject.HandleStream(ops, sendLFSObject)
	opLFSObjects.Handle(ops, offerLFSObjects)
	opUnpushed.Handle(ops, w.unpushedSubmodules)
	opLargestCommitted.Handle(ops, largestCommitted)
	opPrivateAmong.HandleStream(ops, w.privateAmong)
	opSendObjects.HandleStream(ops, sendObjects)
	opResend.HandleStream(ops, w.resend)
	return w.watcher, nil
}

func (w Workspace) residentsFile() string { return filepath.Join(w.StateDir, "repositories.json") }

// folderGitDir stands in for the repository of a project that has none.
func (w Workspace) folderGitDir() string { return filepath.Join(w.StateDir, "folder.git") }

// house records the workspace's repositories, which marks it as filled, and has them watched.
func (w Workspace) house(residents []resident) error {
	record, err := json.Marshal(residents)
	if err != nil {
		return err
	}
	w.watcher.follow(residents)
	return os.WriteFile(w.residentsFile(), record, 0o644)
}

func (w Workspace) residents() (residents []resident, err error) {
	content, err := ondisk.ReadOptional(w.residentsFile())
	if content != nil {
		err = json.Unmarshal(content, &residents)
	}
	return residents, err
}

var errRemoved = errors.New("has been removed from the box")

// repo runs git in the repository that was teleported to path.
func (w Workspace) repo(ctx context.Context, path string) (git.Repo, error) {
	residents, err := w.residents()
	if err != nil {
		return git.Repo{}, err
	}
	i := slices.IndexFunc(residents, func(r resident) bool { return r.Path == path })
	if i < 0 {
		return git.Repo{}, fmt.Errorf("no repository was teleported to %s", path)
	}
	repo := git.Repo{Dir: filepath.Join(w.Dir, path), GitDir: residents[i].GitDir}
	info, err := os.Stat(repo.GitDir)
	if ondisk.IsAbsent(err) {
		return repo, fmt.Errorf("%s %w", repo.GitDir, errRemoved)
	} else if err != nil || info.IsDir() {
		return repo, err
	}
	// Git has moved a submodule's git directory into its parent's, and left a pointer.
	located, err := locateRepo(ctx, git.Repo{Dir: repo.Dir})
	return located.Git(), err
}

// branches lists what lands on the host.
func (w Workspace) branches(ctx context.Context, path string) (holding, error) {
	repo, err := w.repo(ctx, path)
	if err != nil {
		return holding{}, err
	}
	return holdingOf(ctx, repo, "--heads")
}

// holdingOf lists HEAD and the refs that show-ref selects with the given flags.
func holdingOf(ctx context.Context, repo git.Repo, flags ...string) (holding, error) {
	h := holding{GitDir: repo.GitDir, Refs: map[string]string{}}
	out, err := repo.Pipe(ctx, nil, append([]string{"show-ref", "--head"}, flags...)...)
	if err != nil && git.ExitCode(err) != 1 {
		return h, err
	}
	for _, line := range git.Split(out, '\n') {
		id, name, _ := strings.Cut(line, " ")
		h.Refs[strings.TrimPrefix(name, "refs/")] = id
	}
	h.LFS, err = listLFSObjects(repo.GitDir)
	return h, err
}

// uploadPack serves any object by its id, as version 2 of git's protocol does.
func uploadPack(ctx context.Context, gitDir string, stream io.ReadWriter) (none link.None, err error) {
	cmd := git.Repo{}.WithEnv("GIT_PROTOCOL=version=2", "GIT_NO_LAZY_FETCH=0").Command(ctx, "upload-pack", gitDir)
	cmd.Stdout = stream
	return none, cmd.Converse(stream)
}

// receiveHistory takes the commits behind a tip that came first.
func (w Workspace) receiveHistory(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	reader := bufio.NewReader(stream)
	var older olderHistory
	line, err := reader.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &older)
	}
	if err != nil {
		return none, err
	}
	repo, err := w.repo(ctx, older.Path)
	if err != nil {
		return none, err
	}
	args := []string{"index-pack", "--stdin"}
	if older.Partial {
		args = append(args, "--promisor")
	}
	written, err := repo.Pipe(ctx, reader, args...)
	if err != nil {
		return none, err
	}
	if len(older.Shallow) == 0 && !older.Partial {
		if err := noteOlderPack(repo.GitDir, strings.TrimSpace(strings.TrimPrefix(written, "pack")), older.Tips); err != nil {
			return none, err
		}
	}

	edge, err := shallowCommits(repo.GitDir)
	if err != nil {
		return none, err
	}
	edge = slices.DeleteFunc(edge, func(commit string) bool { return slices.Contains(older.Tips, commit) })
	if err := setShallow(ctx, repo, append(edge, older.Shallow...)); err != nil {
		return none, err
	}
	present, err := git.ListRefs(ctx, repo, "refs/tags")
	if err != nil {
		return none, err
	}
	maps.DeleteFunc(older.Tags, func(name, _ string) bool { return present[name] != "" })
	return none, git.SetRefs(ctx, repo, older.Tags)
}

// setShallow records where the history ends. Commits that the box does not have are left out,
// or it would tell remotes that it has them.
func setShallow(ctx context.Context, repo git.Repo, edge []string) error {
	slices.Sort(edge)
	objects, err := git.LookupObjects(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), slices.Compact(edge)...)
	if err != nil {
		return err
	}
	var present []string
	for _, object := range objects {
		if object.ID != "" {
			present = append(present, object.ID)
		}
	}
	file := filepath.Join(repo.GitDir, "shallow")
	if len(present) == 0 {
		return os.RemoveAll(file)
	}
	return renameio.WriteFile(file, lines(present), 0o644, renameio.WithTempDir(repo.GitDir))
}
