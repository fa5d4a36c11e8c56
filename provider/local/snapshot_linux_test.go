//go:build e2e

package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"agentbox/e2e/rig/want"

	"golang.org/x/sys/unix"

	"agentbox/provider"
)

func TestSnapshotStaysInsideWhileFoldersBecomeLinks(t *testing.T) {
	in := subject(t).Install(t)
	outside := t.TempDir()
	write(t, outside+"/hosts-file", "made-up")
	m := in.New(provider.Spec{})
	m.Sh(fmt.Sprintf("mkdir folder; touch folder/own; ln -s %q link", outside))
	workspace := filepath.Join(in.Config.Dir, m.ID, "workspace")

	done := make(chan struct{})
	swapped := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			select {
			case <-done:
				swapped <- nil
				return
			default:
				err = unix.Renameat2(unix.AT_FDCWD, workspace+"/folder", unix.AT_FDCWD, workspace+"/link", unix.RENAME_EXCHANGE)
			}
		}
		swapped <- err
	}()
	defer func() { close(done); want.OK(t, <-swapped) }()
	for range 50 {
		m.Snapshot()
	}
	want.OK(t, filepath.WalkDir(in.Provider.(*host).snapshotsDir(), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Base(path) == "hosts-file" {
			return errors.New("a snapshot has the host's file: " + path)
		}
		return err
	}))
}

func TestSnapshotKeepsHolesAndSharesNoInode(t *testing.T) {
	in := subject(t).Install(t)
	m := in.New(provider.Spec{})
	m.Sh("echo start >file; truncate -s 1G file")
	snapshot := m.Snapshot()
	inodes := map[uint64]bool{}
	for _, dir := range []string{m.ID, ".snapshots/" + snapshot, in.New(provider.Spec{Snapshot: snapshot}).ID} {
		var stat unix.Stat_t
		want.OK(t, os.NewSyscallError("stat", unix.Stat(filepath.Join(in.Config.Dir, dir, "workspace", "file"), &stat)))
		if inodes[stat.Ino] || stat.Size != 1<<30 || stat.Blocks*512 > 1<<24 {
			t.Errorf("in %s the file is %+v", dir, stat)
		}
		inodes[stat.Ino] = true
	}
}
