package workspace

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// unpackedArchive is an archive whose files have been written. Its work trees are checked out once the objects have
// arrived.
type unpackedArchive struct {
	layout
	// folders get their modes last, because a read-only folder could not be filled.
	folders []*tar.Header
}

// readArchive extracts an archive made by this or an earlier release.
func readArchive(stream io.Reader) (*unpackedArchive, error) {
	u := &unpackedArchive{}
	reader := tar.NewReader(bufio.NewReaderSize(stream, repoapi.StreamBuffer))
	for {
		header, err := reader.Next()
		if err != nil {
			return nil, fmt.Errorf("the archive of saved files is incomplete: %w", err)
		}
		if header.Name == entryLayout {
			break
		}
		target := "/" + header.Name
		if header.Typeflag == tar.TypeDir {
			u.folders = append(u.folders, header)
		} else if err := os.RemoveAll(target); err != nil {
			return nil, err
		}
		if err := extract(header, reader, target); err != nil {
			return nil, err
		}
	}
	if err := json.NewDecoder(reader).Decode(&u.layout); err != nil {
		return nil, err
	}
	if u.Version > layoutVersion {
		return nil, errors.New("a newer agentbox saved these files: upgrade this one")
	}
	_, err := io.Copy(io.Discard, stream)
	return u, err
}

// finish checks out the files that were not in the archive. It returns the LFS files that remain pointers because
// their content is missing.
func (u *unpackedArchive) finish(ctx context.Context, w Workspace) (pointers []text.Exact, err error) {
	for _, tree := range u.Trees {
		missing, err := tree.checkOut(ctx)
		if err != nil {
			return nil, fmt.Errorf("restore %s: %w", tree.Dir, err)
		}
		pointers = append(pointers, missing...)
	}
	if err := migrateFilters(ctx, u.Repos, w.Dir); err != nil {
		return nil, err
	}
	for _, tree := range u.Trees {
		// Refreshing the index only speeds up later commands. Git exits with 1 if a file has changed, so ignore the
		// result.
		_ = git.Repo{Dir: string(tree.Dir), GitDir: string(tree.GitDir)}.Run(ctx, "update-index", "-q", "--unmerged", "--refresh")
	}
	for _, folder := range slices.Backward(u.folders) {
		if err := os.Chmod("/"+folder.Name, fs.FileMode(folder.Mode)|0o500); err != nil {
			return nil, err
		}
	}
	if err := os.RemoveAll(w.substitutesDir()); err != nil {
		return nil, err
	}
	return pointers, w.writeRecords(u.Repos)
}

// checkOut writes the files of the tree's commit. It uses a temporary repository with the same objects, so that the
// settings and the index of the real one have no effect.
func (t treeLayout) checkOut(ctx context.Context) (pointers []text.Exact, err error) {
	if err := os.MkdirAll(string(t.Dir), 0o755); err != nil || t.Commit == "" {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "agentbox-checkout")
	if err != nil {
		return nil, err
	}
	defer ondisk.Discard(scratch)
	if err := initBare(ctx, scratch, git.FormatOf(t.Commit) == git.SHA256); err != nil {
		return nil, err
	}
	repo := git.Repo{Dir: string(t.Dir), GitDir: scratch}.WithObjectDir(filepath.Join(string(t.CommonDir), "objects"))
	entries, err := git.TreeEntries(ctx, repo, t.Commit)
	if err != nil {
		return nil, err
	}
	skipped := text.SetOf(t.Skip)
	r := &repoRestore{Manifest: repoapi.Manifest{Umask: repoapi.DefaultUmask}, repo: repo, lists: repoapi.Lists{repoapi.ListModes: text.Convert[string](t.Modes)}}
	for _, e := range entries {
		if !skipped[e.Path()] {
			r.lists.Add(repoapi.ListIndex, e.Info)
			r.lists.Add(repoapi.ListCheckout, e.Path())
		}
	}
	if err := r.fillIndex(ctx); err != nil {
		return nil, err
	}
	if err := r.checkOut(ctx); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(t.Large)) {
		file := filepath.Join(string(t.Dir), string(name))
		err := replaceWithCopy(file, filepath.Join(string(t.CommonDir), "lfs", git.LFSObject(t.Large[name])))
		if ondisk.IsAbsent(err) {
			pointers = append(pointers, text.Exact(strings.TrimPrefix(file, link.Workspace+"/")))
		} else if err != nil {
			return nil, err
		}
	}
	return pointers, nil
}

func initBare(ctx context.Context, dir string, sha256 bool) error {
	return git.Repo{}.Run(ctx, "init", "-q", "--bare", "--template=", objectFormat(sha256), dir)
}

// replaceWithCopy replaces the content of file with that of source, and keeps its mode.
func replaceWithCopy(file, source string) error {
	content, err := os.Open(source)
	if err != nil {
		return err
	}
	defer content.Close()
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	if err := os.Remove(file); err != nil {
		return err
	}
	return extract(&tar.Header{Mode: int64(info.Mode().Perm())}, content, file)
}
