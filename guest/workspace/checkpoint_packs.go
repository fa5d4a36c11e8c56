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

// recordPacks writes hostTips and hostPacks for a new repository.
func (r *repoRestore) recordPacks(context.Context) error {
	var tips []string
	whole := len(r.Shallow) == 0 && !r.Partial && r.Borrow == ""
	for name, id := range r.Refs {
		// Skip tags: there may be thousands, and these refs reach their commits.
		if whole && (strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/remotes/")) {
			tips = append(tips, id)
		}
	}
	if err := writeGitFile(r.repo.GitDir, hostTips, git.Lines(tips)); err != nil || !r.HistoryOnly {
		return err
	}
	entries, err := os.ReadDir(r.gitFile("objects/pack"))
	var packs []string
	for _, entry := range entries {
		packs = append(packs, entry.Name())
	}
	return errors.Join(err, writeGitFile(r.repo.GitDir, hostPacks, git.Lines(packs)))
}

// recordOlderPack records the pack that completes the history of tips.
func recordOlderPack(gitDir, hash string, tips []string) error {
	before, err := ondisk.ReadOptional(filepath.Join(gitDir, hostPacks))
	if err != nil {
		return err
	}
	if before != nil {
		err = writeGitFile(gitDir, hostPacks, append(before, git.Lines(packFiles(hash))...))
	}
	return errors.Join(err, writeGitFile(gitDir, hostTips, git.Lines(tips)))
}

func packFiles(hash string) []string {
	return []string{"pack-" + hash + ".pack", "pack-" + hash + ".idx"}
}

// historyPacks returns the pack files that hold the whole history of tips and nothing uncommitted, or none. It builds
// a new pack if the host's pack included staged files, or if `git gc` has merged it with the box's objects.
func historyPacks(ctx context.Context, repo git.Repo) (packs, tips []string, err error) {
	packs = strings.Fields(readGitFile(repo.GitDir, hostPacks))
	tips = strings.Fields(readGitFile(repo.GitDir, hostTips))
	if len(tips) == 0 {
		return nil, nil, nil
	}
	dir := filepath.Join(repo.GitDir, "objects/pack")
	if len(packs) > 0 && !slices.ContainsFunc(packs, func(name string) bool { return !ondisk.Exists(filepath.Join(dir, name)) }) {
		return packs, tips, nil
	}
	var hash strings.Builder
	// This fails if the box has since made its history shallow or deleted part of it. The checkpoint then has no
	// history.
	if git.PackObjects(ctx, repo.WithEnv("GIT_SHALLOW_FILE=").WithConfig("pack.packSizeLimit", "0"), false, tips, &hash, filepath.Join(dir, "pack")) != nil {
		return nil, nil, ctx.Err()
	}
	packs = packFiles(strings.TrimSpace(hash.String()))
	return packs, tips, os.WriteFile(filepath.Join(repo.GitDir, hostPacks), git.Lines(packs), 0o644)
}
