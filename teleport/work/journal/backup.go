package journal

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
	"agentbox/teleport/work/edit"
	"agentbox/teleport/work/filestate"
)

// backUpFiles copies what undo needs into the journal's folder.
func backUpFiles(_ context.Context, k *Checkout) error {
	folders := map[string]bool{}
	for i, file := range k.Files {
		ondisk.AddParents(folders, string(file.Name))
		if !file.Before.Exists() {
			continue
		}
		if err := backUpFile(k, &k.Files[i]); err != nil {
			return err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		if info, err := os.Lstat(filepath.Join(k.WorkTree, dir)); err == nil && info.IsDir() && dir != "." {
			k.Folders = append(k.Folders, Folder{Name: text.Exact(dir), Mode: info.Mode() & folderBits})
		}
	}
	return nil
}

const folderBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky

func backUpFile(k *Checkout, file *FileChange) (err error) {
	name := string(file.Name)
	if file.info, err = os.Lstat(filepath.Join(k.WorkTree, name)); ondisk.IsAbsent(err) {
		return Changed(text.Line(name))
	} else if err != nil {
		return err
	}
	saved := k.backupFile("before", file.Name)
	if err := copyFile(filepath.Join(k.WorkTree, name), saved); err != nil {
		return err
	}
	state, err := filestate.Read(k.Format, filepath.Dir(saved), filepath.Base(saved))
	if err != nil {
		return err
	} else if state.Digest != file.Before.Digest || file.Before.Regular() && file.info.Mode().Perm() != file.Before.Mode {
		return Changed(text.Line(name))
	}
	staged := filepath.Join(k.WorkTree, k.stagedNew(file.Name))
	if info, err := os.Lstat(staged); err == nil && file.Before.Regular() && file.After.Regular() && info.Size() <= edit.MaxText {
		return copyFile(staged, k.backupFile("after", file.Name))
	}
	return nil
}

func backUpObjects(ctx context.Context, k *Checkout) error {
	if err := markIntents(ctx, k); err != nil || len(k.UndoObjects) == 0 {
		return err
	}
	pack, err := openNew(k.backupPack())
	if err != nil {
		return err
	}
	return errors.Join(git.PackObjects(ctx, k.Git(), true, k.UndoObjects, pack, "--stdout"), pack.Close())
}

// restoreObjects unpacks the objects that backUpObjects saved.
func restoreObjects(ctx context.Context, k *Checkout) error {
	pack, err := os.Open(k.backupPack())
	if ondisk.IsAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer pack.Close()
	_, err = k.Git().Pipe(ctx, pack, "unpack-objects", "-q")
	return err
}
