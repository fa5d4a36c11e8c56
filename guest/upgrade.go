package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"agentbox/guest/ctl"
	"agentbox/guest/internal/files"
	"agentbox/internal/build"
	"agentbox/internal/link"
)

// replyDelay gives the reply to an upgrade time to leave before the link closes.
const replyDelay = 50 * time.Millisecond

var (
	programNames = []string{link.GuestName, ctl.RemoteHelperName, ctl.GHName}
	errUpgraded  = errors.New("the guest was upgraded")
	// inheritedLink is the listening socket that the provider passed in, if it did.
	inheritedLink *os.File
)

// installPrograms links the guest's names into the box's PATH. It reports whether an earlier upgrade installed a
// different binary there than the one that is running.
func installPrograms() (newer bool, err error) {
	self, err := build.Executable()
	if err != nil {
		return false, err
	}
	if err := os.MkdirAll(files.BinDir, 0o755); err != nil {
		return false, err
	}
	for _, name := range programNames[1:] {
		if err := ensureLink(link.GuestName, filepath.Join(files.BinDir, name)); err != nil {
			return false, err
		}
	}
	if info, err := os.Lstat(files.Guest); err == nil && info.Mode().IsRegular() {
		return self != files.Guest, nil
	}
	return false, renameio.Symlink(self, files.Guest)
}

func ensureLink(target, path string) error {
	if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// execInstalled replaces this process with the installed guest. tmux and the agents in it keep running.
func execInstalled() error {
	if inheritedLink != nil {
		if _, err := unix.FcntlInt(inheritedLink.Fd(), unix.F_SETFD, 0); err != nil {
			return fmt.Errorf("pass on the link's socket: %w", err)
		}
	}
	return syscall.Exec(files.Guest, append([]string{files.Guest}, os.Args[1:]...), bootEnvironment)
}

func (d *daemon) upgrade(_ context.Context, size int64, program io.ReadWriter) (none link.None, err error) {
	file, err := renameio.NewPendingFile(files.Guest, renameio.WithTempDir(files.BinDir), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return none, err
	}
	defer func() { err = errors.Join(err, file.Cleanup()) }()

	if _, err := io.CopyN(file, program, size); err != nil {
		return none, fmt.Errorf("receive the new guest: %w", err)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return none, err
	}
	time.AfterFunc(replyDelay, func() { d.restart(errUpgraded) })
	return none, nil
}
