package rig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Binary returns the path of a static agentbox, built from the checkout. Test processes share one
// build, which stays in place for as long as any of them runs; older builds are removed.
func Binary(t T) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatalf("build agentbox: %v", err)
	}
	return path
}

// Guest returns the path of the Linux guest that belongs with Binary, for this machine's architecture.
func Guest(t T) string {
	t.Helper()
	return filepath.Join(filepath.Dir(Binary(t)), "agentbox-linux-"+runtime.GOARCH)
}

// Root returns the top folder of the checkout.
func Root(t T) string {
	t.Helper()
	root, err := moduleRoot()
	if err != nil {
		t.Fatalf("find the checkout: %v", err)
	}
	return root
}

// Go prepares a run of the Go tool in the checkout, with the caches and proxy of whoever runs the tests.
func Go(t T, args ...string) *exec.Cmd {
	t.Helper()
	return goTool(Root(t), args...)
}

func goTool(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append([]string{}, launch.env...)
	return cmd
}

var launchDir, errLaunchDir = os.Getwd()

func moduleRoot() (string, error) {
	if errLaunchDir != nil {
		return "", errLaunchDir
	}
	for dir := launchDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no go.mod above %s", launchDir)
}

// inUse marks this process's build as needed until the process ends.
var inUse *flock.Flock

var binary = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	if err := noteSources(root); err != nil {
		return "", err
	}
	builds := filepath.Join(cacheDir(), "builds")
	if err := os.MkdirAll(builds, 0o755); err != nil {
		return "", err
	}
	turn := flock.New(filepath.Join(builds, "lock"))
	if err := turn.Lock(); err != nil {
		return "", err
	}
	defer turn.Close()

	path, err := build(root, builds)
	if err != nil {
		return "", err
	}
	inUse = flock.New(filepath.Join(filepath.Dir(path), "lock"))
	if err := inUse.RLock(); err != nil {
		return "", err
	}
	return path, removeUnused(builds)
})

// noteSources looks at every file in the checkout. "go test" records that, and so does not reuse
// a cached result after the program has changed.
func noteSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if err == nil {
			_, err = os.Lstat(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // an editor's passing file
			return nil
		}
		return err
	})
}

// build compiles into a fixed folder, which costs no link when nothing changed, and then gives the
// result a folder of its own, where a later build cannot replace it under a running test.
func build(root, builds string) (string, error) {
	current := filepath.Join(builds, "current")
	compile := exec.Command(filepath.Join(root, "scripts", "build"), current, runtime.GOARCH)
	compile.Env = slices.Concat(launch.env, []string{"VERSION="})
	if out, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	program, err := os.ReadFile(filepath.Join(current, "agentbox"))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(builds, fmt.Sprintf("build-%.8x", sha256.Sum256(program)))
	if _, err := os.Stat(dir); err != nil {
		// Another process copies, since a file that this one is writing would leak into its forks
		// and could not be run until they had let go of it.
		_, err := probe("sh", "-ec", `rm -rf "$0.copy"; cp -R "$0" "$0.copy"; mv "$0.copy" "$1"`, current, dir)
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "agentbox"), nil
}

func removeUnused(builds string) error {
	dirs, err := filepath.Glob(filepath.Join(builds, "build-*"))
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		lock := flock.New(filepath.Join(dir, "lock"))
		unused, err := lock.TryLock()
		if unused {
			err = errors.Join(os.RemoveAll(dir), lock.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
