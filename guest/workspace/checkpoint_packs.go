package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// recordPacks records what a new repository has been given.
func (a *repoRestore) recordPacks(context.Context) error {
	var tips []string
	whole := len(a.Shallow) == 0 && !a.Partial && a.Borrow == ""
	for name, id := range a.Refs {
		// Tags could be thousands, and are in the history of these.
		if whole && (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/remotes/")) {
			tips = append(tips, id)
		}
	}
	if err := a.writeGitFile(hostTips, git.Lines(tips), 0o644); err != nil || !a.HistoryOnly {
		return err
	}
	entries, err := os.ReadDir(a.gitFile("objects/pack"))
	var packs []string
	for _, entry := range entries {
		packs = append(packs, entry.Name())
	}
	return errors.Join(err, a.writeGitFile(hostPacks, git.Lines(packs), 0o644))
}

// recordOlderPack records the pack that completes the history of tips.
func recordOlderPack(gitDir, hash string, tips []string) error {
	before, err := ondisk.ReadOptional(filepath.Join(gitDir, hostPacks))
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(filepath.Join(gitDir, hostTips)), 0o755)); err != nil {
		return err
	}
	if before != nil {
		err = os.WriteFile(filepath.Join(gitDir, hostPacks), append(before, git.Lines(packFiles(hash))...), 0o644)
	}
	return errors.Join(err, os.WriteFile(filepath.Join(gitDir, hostTips), git.Lines(tips), 0o644))
}

func packFiles(hash string) []string {
	return []string{"pack-" + hash + ".pack", "pack-" + hash + ".idx"}
}

// historyPacks returns the names of pack files that hold the whole history of tips, and nothing uncommitted. It makes such
// a pack if the host's came with staged files, or `git gc` has mixed it with the box's objects. There may be none.
func historyPacks(ctx context.Context, repo git.Repo) (packs, tips []string, err error) {
	packs = strings.Fields(gitFile(repo, hostPacks))
	tips = strings.Fields(gitFile(repo, hostTips))
	if len(tips) == 0 {
		return nil, nil, nil
	}
	dir := filepath.Join(repo.GitDir, "objects/pack")
	if len(packs) > 0 && !slices.ContainsFunc(packs, func(name string) bool { return !ondisk.Exists(filepath.Join(dir, name)) }) {
		return packs, tips, nil
	}
	var hash strings.Builder
	// The box may have cut its history off since, or dropped some of it.
	if git.PackObjects(ctx, repo.WithEnv("GIT_SHALLOW_FILE=").WithConfig("pack.packSizeLimit", "0"), false, tips, &hash, filepath.Join(dir, "pack")) != nil {
		return nil, nil, ctx.Err()
	}
	packs = packFiles(strings.TrimSpace(hash.String()))
	return packs, tips, os.WriteFile(filepath.Join(repo.GitDir, hostPacks), git.Lines(packs), 0o644)
}
