package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Dir is a folder of a world, in which its user runs commands. Methods without Try in their name
// fail the test if the command fails, and return its output without the final newlines.
type Dir struct {
	Path string
	w    *World
}

// Join returns the path of something in the folder.
func (d Dir) Join(name string) string {
	return filepath.Join(d.Path, name)
}

// Sub returns a folder inside this one, which need not exist yet.
func (d Dir) Sub(name string) Dir {
	return Dir{Path: d.Join(name), w: d.w}
}

// Mkdir makes a folder inside this one, with its parents.
func (d Dir) Mkdir(name string) Dir {
	d.w.t.Helper()
	if err := os.MkdirAll(d.Join(name), 0o755); err != nil {
		d.w.t.Fatalf("%v", err)
	}
	return d.Sub(name)
}

// Write makes a file and its parents, and returns its path. Text that starts with "#!" is executable.
func (d Dir) Write(name, text string) string {
	d.w.t.Helper()
	d.Mkdir(filepath.Dir(name))
	mode := os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	if err := os.WriteFile(d.Join(name), []byte(text), mode); err != nil {
		d.w.t.Fatalf("%v", err)
	}
	return d.Join(name)
}

// Command prepares a program to run here. It is killed if it outlasts the test, or hangs.
func (d Dir) Command(program string, args ...string) *exec.Cmd {
	d.w.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), d.w.Timeout)
	d.w.t.Cleanup(cancel)
	return d.command(ctx, program, args...)
}

func (d Dir) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Path, cmd.Err = d.w.lookPath(program)
	cmd.Dir = d.Path
	cmd.Env = d.w.Environ()
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

func (d Dir) try(program string, args ...string) (Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), d.w.Timeout)
	defer cancel()
	return run(d.w.t, d.command(ctx, program, args...))
}

// Try runs a program with no input.
func (d Dir) Try(program string, args ...string) Result {
	d.w.t.Helper()
	result, err := d.try(program, args...)
	if err != nil {
		d.w.t.Fatalf("%v", err)
	}
	return result
}

// Run runs a program with no input.
func (d Dir) Run(program string, args ...string) string {
	d.w.t.Helper()
	return d.Try(program, args...).OK()
}

// TrySh runs a bash script, which stops at its first failing command.
func (d Dir) TrySh(script string) Result {
	d.w.t.Helper()
	return d.Try("bash", "-ec", script)
}

// Sh runs a bash script, which stops at its first failing command.
func (d Dir) Sh(script string) string {
	d.w.t.Helper()
	return d.TrySh(script).OK()
}

// TryAgentbox runs agentbox.
func (d Dir) TryAgentbox(args ...string) Result {
	d.w.t.Helper()
	return d.Try(d.w.Binary(), args...)
}

// Agentbox runs agentbox.
func (d Dir) Agentbox(args ...string) string {
	d.w.t.Helper()
	return d.TryAgentbox(args...).OK()
}

// Project makes a small repository with two commits on main, in a folder of that name in HOME.
func (w *World) Project(name string) Dir {
	w.t.Helper()
	dir := w.Home.Mkdir(name)
	dir.Write("README.md", "# Sample\n")
	dir.Write(".gitignore", "*.log\n")
	dir.Write("src/greet.sh", "echo hello\n")
	dir.Sh(`git init -q
		git add README.md .gitignore; git commit -qm "Start the project"
		git add src; git commit -qm "Add a greeting"`)
	return dir
}
