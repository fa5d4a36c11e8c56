package workspace

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
)

// cloneFolders lists what a clone copies: the workspace and, for a project without git, its separate git directory.
func (w Workspace) cloneFolders(plain bool) []string {
	if plain {
		return []string{w.Dir, w.folderGitDir()}
	}
	return []string{w.Dir}
}

func (w Workspace) sendClone(_ context.Context, plain bool, stream io.ReadWriter) (none link.None, err error) {
	buffered := bufio.NewWriterSize(stream, repoapi.StreamBuffer)
	// Skip git's lock files, since nothing would release them in the clone.
	isLock := func(name string, _ fs.DirEntry) bool {
		return strings.HasSuffix(name, ".lock") && slices.Contains(strings.Split(name, "/"), ".git")
	}
	for _, dir := range w.cloneFolders(plain) {
		if err := archive.Pack(buffered, dir, isLock); err != nil {
			return none, err
		}
	}
	return none, buffered.Flush()
}

func (w Workspace) receiveClone(ctx context.Context, renames []repoapi.BranchRename, stream io.ReadWriter) (none link.None, err error) {
	buffered := bufio.NewReaderSize(stream, repoapi.StreamBuffer)
	for _, dir := range w.cloneFolders(renames[0].Plain) {
		if err := archive.Unpack(buffered, archive.Destination{Path: dir, Source: "."}); err != nil {
			return none, err
		}
	}
	var records []repoRecord
	for _, r := range renames {
		repo := git.Repo{Dir: filepath.Join(w.Dir, r.Path), GitDir: filepath.Join(w.Dir, r.Path, ".git")}
		if r.Plain {
			repo.GitDir = w.folderGitDir()
		} else if err := renameBranch(ctx, repo, r); err != nil {
			return none, err
		}
		records = append(records, repoRecord{Path: r.Path, GitDir: repo.GitDir})
	}
	return none, w.writeRecords(records)
}
