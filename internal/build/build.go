// Package build identifies the running program, and finds the Linux guests that belong with it.
package build

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"agentbox/provider"
)

// Executable is the running program's path, with links resolved.
var Executable = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the agentbox program: %w", err)
	}
	return filepath.EvalSymlinks(path)
})

// Guest finds the program to run in a box of the given architecture.
func Guest(arch string) (provider.Guest, error) {
	if arch != "amd64" && arch != "arm64" {
		return provider.Guest{}, fmt.Errorf("boxes are amd64 or arm64, and this one is %q", arch)
	}
	path, err := Executable()
	if err != nil {
		return provider.Guest{}, err
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != arch {
		path = filepath.Join(filepath.Dir(path), "agentbox-linux-"+arch)
	}
	hash, err := Hash(path)
	if err != nil {
		return provider.Guest{}, fmt.Errorf("no guest program for linux/%s: %w\n`make install` puts it beside agentbox", arch, err)
	}
	return provider.Guest{Path: path, Hash: hash}, nil
}

// Hash names the contents of a Linux build. It digests the build id in which the Go linker
// has already summed up the file, since reading all of it would slow every create.
func Hash(path string) (string, error) {
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	id := file.Section(".note.go.buildid")
	if id == nil {
		return "", fmt.Errorf("%s has no Go build id", path)
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, id.Open()); err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	return hex.EncodeToString(digest.Sum(nil)[:8]), nil
}
