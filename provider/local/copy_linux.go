package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"agentbox/provider/internal/pathset"
)

// maxDepth bounds how deep folders may nest, since each level holds two descriptors open.
const maxDepth = 256

// copier copies folders that a machine may be changing. It opens every file by a single name relative to an open folder,
// and follows no link, so the machine cannot redirect it to the host's files.
type copier struct {
	// omitted holds clean paths as the machine sees them.
	omitted pathset.Set
	// target is the folder that receives everything.
	target *os.File
	// workers is a semaphore for the extra goroutines.
	workers chan struct{}
	fail    context.CancelCauseFunc

	mu sync.Mutex
	// copies maps each file with several hard links to the path of its first copy, below target.
	copies map[inode]string
}

// inode includes size and time, since the number may be reused for a new file during the copy.
type inode struct {
	number   uint64
	size     int64
	modified unix.Timespec
}

// entry is a name in a folder that is being copied.
type entry struct {
	// from and to are the open folders that hold the original and the copy.
	from, to int
	name     string
	// box is its path in the machine, and targetPath its path below the copier's target.
	box, targetPath string
}

// copyPrivateFolders copies a machine's folders from one directory to another that no machine sees.
func copyPrivateFolders(ctx context.Context, from, to string, omitted pathset.Set) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Open(to)
	if err != nil {
		return err
	}
	defer target.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	c := &copier{omitted: omitted, target: target, workers: make(chan struct{}, min(2*runtime.NumCPU(), 16)), fail: fail, copies: map[inode]string{}}
	for _, folder := range privateFolders {
		if !omitted.Covers(folder.box) {
			c.copy(ctx, entry{from: int(source.Fd()), to: int(target.Fd()), name: folder.name, box: folder.box, targetPath: folder.name})
		}
	}
	return context.Cause(ctx)
}

// copy skips sockets, which are useless without their process. A failure cancels ctx.
func (c *copier) copy(ctx context.Context, e entry) {
	if c.omitted[e.box] || ctx.Err() != nil {
		return
	}
	var stat unix.Stat_t
	err := unix.Fstatat(e.from, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil {
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			err = c.copyFolder(ctx, e, &stat)
		case unix.S_IFREG:
			err = c.copyFile(ctx, e, &stat)
		case unix.S_IFLNK:
			err = copyLink(e, &stat)
		case unix.S_IFIFO:
			if err = unix.Mkfifoat(e.to, e.name, 0o600); err == nil {
				err = copyMetadata(e, &stat)
			}
		}
	}
	switch {
	case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, errReplaced):
	case errors.Is(err, fs.ErrPermission):
		c.fail(fmt.Errorf("copy %q: %w: make it readable in the box, or remove it", e.box, err))
	default:
		c.fail(fmt.Errorf("copy %q: %w", e.box, err))
	}
}

// errReplaced marks a file that became another kind of file. It is left out, like one that was removed.
var errReplaced = errors.New("replaced during the copy")

// open opens the original if it is still the type of file that stat says, and updates stat.
func (e entry) open(stat *unix.Stat_t) (*os.File, error) {
	kind := stat.Mode & unix.S_IFMT
	fd, err := unix.Openat(e.from, e.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENXIO) {
		return nil, errReplaced
	} else if err != nil {
		return nil, err
	}
	if err = unix.Fstat(fd, stat); err == nil && stat.Mode&unix.S_IFMT != kind {
		err = errReplaced
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

func (c *copier) copyFolder(ctx context.Context, e entry, stat *unix.Stat_t) error {
	if strings.Count(e.targetPath, "/") > maxDepth {
		return fmt.Errorf("folders nest more than %d deep", maxDepth)
	}
	original, err := e.open(stat)
	if err != nil {
		return err
	}
	defer original.Close()
	names, err := original.Readdirnames(0)
	if err != nil {
		return err
	}
	// Only a new machine's private folders exist already.
	if err := unix.Mkdirat(e.to, e.name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	to, err := unix.Openat(e.to, e.name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}

	var children sync.WaitGroup
	from := int(original.Fd())
	// A folder that changes while it is read can list a name twice.
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := entry{from: from, to: to, name: name, box: e.box + "/" + name, targetPath: e.targetPath + "/" + name}
		select {
		case c.workers <- struct{}{}:
			children.Go(func() { c.copy(ctx, child); <-c.workers })
		default:
			c.copy(ctx, child)
		}
	}
	children.Wait()
	return errors.Join(unix.Close(to), copyMetadata(e, stat))
}

func (c *copier) copyFile(ctx context.Context, e entry, stat *unix.Stat_t) error {
	original, err := e.open(stat)
	if err != nil {
		return err
	}
	defer original.Close()
	made, err := c.createOrLink(e, stat)
	if made == nil {
		return err
	}
	if unix.IoctlFileClone(int(made.Fd()), int(original.Fd())) != nil {
		err = copyData(ctx, made, original, stat.Size)
	}
	return errors.Join(err, made.Close(), copyMetadata(e, stat))
}

// createOrLink creates the copy. It returns no file if it made a hard link to an earlier copy instead.
func (c *copier) createOrLink(e entry, stat *unix.Stat_t) (*os.File, error) {
	if stat.Nlink > 1 {
		c.mu.Lock()
		defer c.mu.Unlock()
		key := inode{number: stat.Ino, size: stat.Size, modified: stat.Mtim}
		if earlier, ok := c.copies[key]; ok && unix.Linkat(int(c.target.Fd()), earlier, e.to, e.name, 0) == nil {
			return nil, nil
		}
		c.copies[key] = e.targetPath
	}
	fd, err := unix.Openat(e.to, e.name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), e.name), nil
}

// copyData copies no more than size, however the file grows, and keeps its holes.
func copyData(ctx context.Context, to, from *os.File, size int64) error {
	const betweenChecks = 64 << 20
	var done int64
	for done < size && ctx.Err() == nil {
		start, err := from.Seek(done, unix.SEEK_DATA)
		var end int64
		if err == nil {
			end, err = from.Seek(start, unix.SEEK_HOLE)
		}
		if errors.Is(err, unix.ENXIO) || start >= size {
			return to.Truncate(size)
		} else if err != nil {
			return err
		}
		done = max(start+1, min(end, size, start+betweenChecks))
		_, fromErr := from.Seek(start, io.SeekStart)
		_, toErr := to.Seek(start, io.SeekStart)
		if err := errors.Join(fromErr, toErr); err != nil {
			return err
		}
		if _, err := io.Copy(to, io.LimitReader(from, done-start)); err != nil {
			return err
		}
	}
	return nil
}

func copyLink(e entry, stat *unix.Stat_t) error {
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(e.from, e.name, target)
	if errors.Is(err, unix.EINVAL) {
		return errReplaced
	} else if err != nil {
		return err
	}
	if err := unix.Symlinkat(string(target[:n]), e.to, e.name); err != nil {
		return err
	}
	return copyMetadata(e, stat)
}

// copyMetadata gives the copy the original's owner, mode and times. Only root needs to set the owner.
func copyMetadata(e entry, stat *unix.Stat_t) error {
	if startedByRoot() {
		if err := unix.Fchownat(e.to, e.name, int(stat.Uid), int(stat.Gid), unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		if err := unix.Fchmodat(e.to, e.name, stat.Mode&^unix.S_IFMT, 0); err != nil {
			return err
		}
	}
	return unix.UtimesNanoAt(e.to, e.name, []unix.Timespec{stat.Atim, stat.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}
