// Package foldfs mounts a file system that ignores case and Unicode normalisation, as macOS's does.
// It keeps each name as it was first spelled.
package foldfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/hanwen/go-fuse/v2/fuse/nodefs"
	"github.com/hanwen/go-fuse/v2/fuse/pathfs"
	"golang.org/x/text/unicode/norm"

	"agentbox/e2e/rig"
)

const serveArgument = "serve-foldfs"

// Mount makes a folder in parent, and mounts an empty file system on it until the test ends.
// The test's TestMain calls ServeIfAsked.
func Mount(t rig.T, parent rig.Dir, name string) rig.Dir {
	t.Helper()
	if _, err := os.Stat("/dev/fuse"); err != nil || os.Geteuid() != 0 {
		rig.Lacking(t, "it takes root and /dev/fuse to mount a disk that ignores case")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatalf("find the test's program: %v", err)
	}
	mounted := parent.Mkdir(name)
	// A process that starts programs in a folder which it serves itself can deadlock.
	server := exec.Command(self, serveArgument, parent.Mkdir(name+".files").Path, mounted.Path)
	server.Stderr = os.Stderr
	input, inputErr := server.StdinPipe()
	output, outputErr := server.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, server.Start()); err != nil {
		t.Fatalf("start the file system: %v", err)
	}
	t.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait() // Removing the world fails if it is still mounted.
	})
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "mounted\n" {
		t.Fatalf("mount the file system: %s", said)
	}
	return mounted
}

// ServeIfAsked does not return in a process that Mount has started. That serves until its input ends.
func ServeIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != serveArgument {
		return
	}
	files := pathfs.NewPathNodeFs(folding{FileSystem: pathfs.NewLoopbackFileSystem(os.Args[2]), root: os.Args[2]}, nil)
	// With no caching, the kernel never holds on to one spelling of a file that has gone under another.
	// LookupKnownChildren makes the library drop that spelling too. If it kept the old node, the kernel's later FORGET
	// for it would detach a new file of the same name.
	connector := nodefs.NewFileSystemConnector(files.Root(), &nodefs.Options{LookupKnownChildren: true})
	server, err := fuse.NewServer(connector.RawFS(), os.Args[3], &fuse.MountOptions{DirectMountStrict: true})
	if err == nil {
		go server.Serve()
		err = server.WaitMount()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println("mounted")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = server.Unmount()
	os.Exit(0)
}

// folding looks each name up under the spelling that the folder below it has.
type folding struct {
	pathfs.FileSystem
	root string
}

func (f folding) spelled(name string) (found string) {
	for part := range strings.SplitSeq(name, "/") {
		if _, err := os.Lstat(filepath.Join(f.root, found, part)); err != nil {
			entries, _ := os.ReadDir(filepath.Join(f.root, found))
			for _, entry := range entries {
				if strings.EqualFold(norm.NFC.String(entry.Name()), norm.NFC.String(part)) {
					part = entry.Name()
				}
			}
		}
		found = filepath.Join(found, part)
	}
	return found
}

func (f folding) GetAttr(name string, c *fuse.Context) (*fuse.Attr, fuse.Status) {
	return f.FileSystem.GetAttr(f.spelled(name), c)
}

func (f folding) Chmod(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Chmod(f.spelled(name), mode, c)
}

func (f folding) Utimens(name string, accessed, modified *time.Time, c *fuse.Context) fuse.Status {
	return f.FileSystem.Utimens(f.spelled(name), accessed, modified, c)
}

func (f folding) Truncate(name string, size uint64, c *fuse.Context) fuse.Status {
	return f.FileSystem.Truncate(f.spelled(name), size, c)
}

func (f folding) Access(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Access(f.spelled(name), mode, c)
}

func (f folding) Link(old, name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Link(f.spelled(old), f.spelled(name), c)
}

func (f folding) Mkdir(name string, mode uint32, c *fuse.Context) fuse.Status {
	return f.FileSystem.Mkdir(f.spelled(name), mode, c)
}

func (f folding) Rename(old, name string, c *fuse.Context) fuse.Status {
	from := f.spelled(old)
	to := f.spelled(name)
	if from == to {
		to = filepath.Join(filepath.Dir(to), filepath.Base(name))
	}
	return f.FileSystem.Rename(from, to, c)
}

func (f folding) Rmdir(name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Rmdir(f.spelled(name), c)
}

func (f folding) Unlink(name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Unlink(f.spelled(name), c)
}

func (f folding) Open(name string, flags uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return f.FileSystem.Open(f.spelled(name), flags, c)
}

func (f folding) Create(name string, flags, mode uint32, c *fuse.Context) (nodefs.File, fuse.Status) {
	return f.FileSystem.Create(f.spelled(name), flags, mode, c)
}

func (f folding) OpenDir(name string, c *fuse.Context) ([]fuse.DirEntry, fuse.Status) {
	return f.FileSystem.OpenDir(f.spelled(name), c)
}

func (f folding) Symlink(target, name string, c *fuse.Context) fuse.Status {
	return f.FileSystem.Symlink(target, f.spelled(name), c)
}

func (f folding) Readlink(name string, c *fuse.Context) (string, fuse.Status) {
	return f.FileSystem.Readlink(f.spelled(name), c)
}
