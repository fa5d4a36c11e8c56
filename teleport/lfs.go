package teleport

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// findLFSFiles finds the large files that blobs point at, where the host has them. It maps each one's name in a
// git directory to its path on the host.
func findLFSFiles(ctx context.Context, repo store.Repo, config git.Config, blobs []string) (map[string]string, error) {
	files := map[string]string{}
	dir := config.LFSStore(repo.CommonDir)
	if !ondisk.Exists(filepath.Join(dir, "objects")) {
		return files, nil
	}
	objects, err := git.LookupObjects(ctx, repo.Git(), blobs...)
	if err != nil {
		return nil, err
	}
	var small []string
	for _, object := range objects {
		if object.Size >= git.MinLFSPointer && object.Size < git.MaxLFSPointer {
			small = append(small, object.ID)
		}
	}
	contents, err := repo.Git().Pipe(ctx, git.Join(small, '\n'), "cat-file", "--batch")
	for _, pointer := range git.FindLFSPointers(contents) {
		if name := git.LFSObject(pointer.ID); ondisk.Exists(filepath.Join(dir, name)) {
			files["lfs/"+name] = filepath.Join(dir, name)
		}
	}
	return files, err
}

// largeFilesIn lists the ids of the LFS files that a commit points at, and that the host has.
func largeFilesIn(ctx context.Context, repo store.Repo, commit string) (ids []string, err error) {
	if commit == "" {
		return nil, nil
	}
	config, err := git.ReadConfig(ctx, repo.Git())
	if err != nil {
		return nil, err
	}
	entries, err := git.TreeEntries(ctx, repo.Git(), commit)
	if err != nil {
		return nil, err
	}
	var blobs []string
	for _, e := range entries {
		if e.Regular() {
			blobs = append(blobs, e.ID())
		}
	}
	files, err := findLFSFiles(ctx, repo, config, blobs)
	for name := range files {
		ids = append(ids, path.Base(name))
	}
	return ids, err
}

func sendLargeFile(ctx context.Context, client *link.Client, request repoapi.LFSRequest, storeDir string) error {
	content, err := os.Open(filepath.Join(storeDir, git.LFSObject(request.ID)))
	if ondisk.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Close()
	_, err = repoapi.OpPutLFSObject.Stream(ctx, client, request, upload(content, func(int64) {}))
	return err
}
