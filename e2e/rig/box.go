package rig

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

// Box is a box of a world. Its methods follow the same convention as those of Dir.
type Box struct {
	Name string
	w    *World
}

// Status is what "agentbox ls --json" and "agentbox status --json" say of a box.
type Status struct {
	ID, Name, State, Provider, Branch string
}

// Create makes a box of the project in this folder, on the world's provider.
func (d Dir) Create(name string, flags ...string) Box {
	d.w.t.Helper()
	d.Agentbox(slices.Concat([]string{"create", "-y", "-n", name}, d.w.providerFlag(), flags)...)
	return d.w.Box(name)
}

func (w *World) providerFlag() []string {
	if w.Provider == "" {
		return nil
	}
	return []string{"--provider", w.Provider}
}

// Box names a box that some command has made.
func (w *World) Box(name string) Box {
	return Box{Name: name, w: w}
}

// Boxes lists the boxes of all projects.
func (w *World) Boxes() []Status {
	w.t.Helper()
	var boxes []Status
	w.Home.TryAgentbox("ls", "-g", "--json").JSON(&boxes)
	return boxes
}

// Status asks agentbox about the box.
func (b Box) Status() Status {
	b.w.t.Helper()
	var status Status
	b.w.Home.TryAgentbox("status", b.Name, "--json").JSON(&status)
	return status
}

// TrySh runs a bash script in /workspace, which stops at its first failing command.
func (b Box) TrySh(script string) Result {
	b.w.t.Helper()
	return b.w.Home.TryAgentbox("shell", b.Name, "--", "bash", "-ec", "cd /workspace\n"+script)
}

// Sh runs a bash script in /workspace, which stops at its first failing command.
func (b Box) Sh(script string) string {
	b.w.t.Helper()
	return b.TrySh(script).OK()
}

// Destroy removes the box, with any unsaved work.
func (b Box) Destroy() {
	b.w.t.Helper()
	b.w.Home.Agentbox("destroy", b.Name, "-y", "--discard")
}

//go:embed search.sh
var searchScript string

// Search returns the places in the box that hold any of the secrets: files, and the environments
// and command lines of processes. The secrets go in on standard input, so the search cannot find itself.
func (b Box) Search(secrets ...string) []string {
	b.w.t.Helper()
	cmd := b.w.Home.Command(b.w.Binary(), "shell", b.Name, "--", "bash", "-c", searchScript)
	cmd.Stdin = strings.NewReader(strings.Join(secrets, "\n") + "\n")
	result, err := run(b.w.t, cmd)
	if err != nil {
		b.w.t.Fatalf("search the box: %v", err)
	}
	return strings.Fields(result.OK())
}

// AwaitRef waits until a ref of the repository in this folder names the commit.
func (d Dir) AwaitRef(ref, commit string) {
	d.w.t.Helper()
	Eventually(d.w.t, func() error {
		if found := d.Try("git", "rev-parse", "--verify", ref); strings.TrimSpace(found.Stdout) != commit {
			return fmt.Errorf("%s is not at %s: %v", ref, commit, found)
		}
		return nil
	})
}
