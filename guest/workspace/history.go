package workspace

import (
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// receiveHistory adds the older commits and their tags to a repository whose newest commits were sent first.
func (w Workspace) receiveHistory(ctx context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	var older repoapi.OlderHistory
	pack, err := readRequestLine(stream, &older)
	if err != nil {
		return none, err
	}
	repo, err := w.repo(ctx, older.Path)
	if err != nil {
		return none, err
	}
	hash, err := indexPack(ctx, repo, pack, older.Partial)
	if err != nil {
		return none, err
	}
	if len(older.Shallow) == 0 && !older.Partial {
		if err := recordOlderPack(repo.GitDir, hash, older.Tips); err != nil {
			return none, err
		}
	}

	edge, err := git.ShallowCommits(repo.GitDir)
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

// setShallow writes the repository's shallow file. It leaves out commits that the box lacks, or git would tell remotes
// that it has them.
func setShallow(ctx context.Context, repo git.Repo, edge []string) error {
	present, err := git.ExistingIDs(ctx, repo.WithEnv("GIT_NO_LAZY_FETCH=1"), text.Unique(edge)...)
	if err != nil {
		return err
	}
	file := filepath.Join(repo.GitDir, "shallow")
	if len(present) == 0 {
		return os.RemoveAll(file)
	}
	return renameio.WriteFile(file, git.Lines(present), 0o644, renameio.WithTempDir(repo.GitDir))
}
