package work

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"agentbox/e2e/rig/want"
)

// state describes every file and folder of the checkout, and the HEAD, index and lock files of each repository in it.
func (f *fixture) state() string {
	f.t.Helper()
	var state strings.Builder
	want.OK(f.t, filepath.Walk(f.host.Path, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if info.Name() == ".git" {
			state.WriteString(f.repoState(file))
			if info.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(file)
		}
		target, _ := os.Readlink(file) // Most files are not links.
		fmt.Fprintf(&state, "%q %s %q %x\n", strings.TrimPrefix(file, f.host.Path), info.Mode(), target, sha1.Sum(content))
		return err
	}))
	return state.String()
}

func (f *fixture) repoState(dotGit string) string {
	f.t.Helper()
	top := filepath.Dir(dotGit)
	state := f.host.Run("git", "-C", top, "ls-files", "--stage", "-v") + "\n" +
		f.host.Run("git", "-C", top, "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=all") + "\n"
	gitDir := dotGit
	// A submodule has a file that gives the relative path of its git directory.
	if pointer, err := os.ReadFile(dotGit); err == nil {
		gitDir = filepath.Join(top, strings.TrimPrefix(strings.TrimSpace(string(pointer)), "gitdir: "))
	}
	want.OK(f.t, filepath.WalkDir(gitDir, func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ".lock") || strings.HasPrefix(filepath.Base(file), "index.") {
			state += file + "\n"
		}
		return err
	}))
	return state
}

func (f *fixture) expectState(before string) {
	f.t.Helper()
	if now := f.state(); now != before {
		f.t.Fatalf("the checkout was\n%s\nand is\n%s", before, now)
	}
}

// expect compares what a script prints on the host, with each line break as a space.
func (f *fixture) expect(script, wanted string) {
	f.t.Helper()
	if got := strings.Join(strings.Fields(f.onHost(script)), " "); got != wanted {
		f.t.Errorf("%s gives %q, want %q", script, got, wanted)
	}
}

func (f *fixture) must(commands ...string) {
	f.t.Helper()
	for _, command := range commands {
		if err := f.run(command); err != nil {
			f.t.Fatalf("%s: %v", command, err)
		}
	}
}

// refuses requires that a command fails with those phrases, and changes nothing.
func (f *fixture) refuses(command string, phrases ...string) {
	f.t.Helper()
	before := f.state()
	want.Says(f.t, f.run(command), phrases...)
	f.expectState(before)
}

// answer gives the writer a user who always answers the same, and returns the list of questions asked.
func (f *fixture) answer(yes bool, meanwhile string) *[]string {
	var asked []string
	f.writer.Ask = func(_ context.Context, question string) (bool, error) {
		asked = append(asked, question)
		f.onHost(meanwhile)
		return yes, nil
	}
	return &asked
}

// failAt runs a command whose nth change finds the disk full.
func (f *fixture) failAt(n int, command string) error {
	f.writer.BeforeChange = func() error {
		n--
		if n == -1 {
			return syscall.ENOSPC
		}
		return nil
	}
	defer func() { f.writer.BeforeChange = nil }()
	return f.run(command)
}

var errKilled = errors.New("killed")

// killAt runs a command, and ends it with no clean-up before its nth change. It reports whether it got that far.
func (f *fixture) killAt(n int, command string) (killed bool, err error) {
	f.writer.BeforeChange = func() error {
		n--
		if n < 0 {
			panic(errKilled)
		}
		return nil
	}
	defer func() {
		f.writer.BeforeChange = nil
		if cause := recover(); cause != nil && cause != any(errKilled) {
			panic(cause)
		} else if cause != nil {
			killed = true
		}
	}()
	if command == "recover" {
		return false, f.writer.Recover(f.t.Context())
	}
	return false, f.run(command)
}

func (f *fixture) recover() {
	f.t.Helper()
	want.OK(f.t, f.writer.Recover(f.t.Context()))
	if left, _ := os.ReadDir(f.writer.Store.Path("writing")); len(left) > 0 {
		f.t.Fatalf("a write is still pending: %q", f.notices)
	}
}
