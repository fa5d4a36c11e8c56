// Package build identifies the running program, and finds the Linux guests that belong with it.
package build

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Executable is the running program's path, with links resolved.
var Executable = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the agentbox program: %w", err)
	}
	return filepath.EvalSymlinks(path)
})

// guestIDs lists the build ids of the guests that were built with this program, with commas between.
// scripts/build sets it when linking.
var guestIDs string

// Program is a Linux build of the guest. It converts to provider.Guest.
type Program struct {
	Path string
	// Hash differs between any two builds.
	Hash string
}

// Guest finds the program to run in a box of the given architecture. It is the guest that was built with
// this program, or else this program itself, if that can run there.
func Guest(arch string) (Program, error) {
	if arch != "amd64" && arch != "arm64" {
		return Program{}, fmt.Errorf("boxes are amd64 or arm64, and this one is %q", arch)
	}
	self, err := Executable()
	if err != nil {
		return Program{}, err
	}
	path := filepath.Join(filepath.Dir(self), "agentbox-linux-"+arch)
	note, err := readBuildNote(path)
	if err == nil && !isListed(note, guestIDs) {
		err = fmt.Errorf("%s is from another build of agentbox", path)
	}
	if err != nil && runtime.GOOS == "linux" && runtime.GOARCH == arch {
		path = self
		note, err = readBuildNote(path)
	}
	if err != nil {
		return Program{}, fmt.Errorf("no guest program for linux/%s: %w\n`make install` puts it beside agentbox", arch, err)
	}
	return Program{Path: path, Hash: hashNote(note)}, nil
}

func isListed(note []byte, ids string) bool {
	return slices.ContainsFunc(strings.Split(ids, ","), func(id string) bool {
		return id != "" && bytes.Contains(note, []byte(id))
	})
}

// Hash identifies a Linux build. It hashes the build id, which the Go linker
// derives from the content, since reading the whole file would slow every create.
func Hash(path string) (string, error) {
	note, err := readBuildNote(path)
	if err != nil {
		return "", err
	}
	return hashNote(note), nil
}

func hashNote(note []byte) string {
	digest := sha256.Sum256(note)
	return hex.EncodeToString(digest[:8])
}

// readBuildNote returns the ELF note that holds a program's Go build id.
func readBuildNote(path string) ([]byte, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	section := file.Section(".note.go.buildid")
	if section == nil {
		return nil, fmt.Errorf("%s has no Go build id", path)
	}
	note, err := section.Data()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return note, nil
}
