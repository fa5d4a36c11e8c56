package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

var teleportRows = []row{
	{name: "`create`, Docker, 1,000 files and 8,000 commits, with all history", floor: runFloor, maxRatio: 2, prepare: createTypical},
	{name: "`create`, Docker, 100,000 files", floor: "`git worktree add`", maxRatio: 1.6, maxRuns: 3, prepare: createHuge(false)},
	{name: "`create` from a checkpoint, Docker, 100,000 files", floor: "`git worktree add`", maxRatio: 0.5, maxRuns: 3, prepare: createHuge(true)},
	{name: "peak memory of `create`, 100,000 files and 2 GB untracked", maxMemory: 300e6, peak: createHugePeak},
}

// createTypical has a history that is small enough to be sent before create returns, and makes sure of that.
func createTypical(t rig.T, w *rig.World) (subject, floor trial) {
	app := generate(t, w, 1000, 8000)
	first := app.Create("first")
	if status := app.Agentbox("status", "--json"); !strings.Contains(status, `"history": "complete"`) {
		t.Fatalf("create returned before the history had arrived: %s", status)
	}
	first.Destroy()
	return creation(w, app), command(app, "docker", "run", "--rm", rig.DefaultImage(t), "true")
}

func createHuge(fromCheckpoint bool) func(rig.T, *rig.World) (subject, floor trial) {
	return func(t rig.T, w *rig.World) (subject, floor trial) {
		app := generate(t, w, 100_000, 100)
		w.Timeout *= 3
		if fromCheckpoint {
			first := app.Create("first")
			app.Agentbox("checkpoint", "create", "--name", "ready")
			app.Agentbox("config", "set", "box.defaultCheckpoint", "ready")
			first.Destroy()
		}
		return creation(w, app), func() time.Duration {
			defer app.Sh("git worktree remove --force ../floor")
			return command(app, "git", "worktree", "add", "-q", "--detach", "../floor")()
		}
	}
}

func createHugePeak(t rig.T, w *rig.World) int64 {
	app := generate(t, w, 100_000, 100)
	app.Sh("head -c 2G /dev/urandom >dump")
	w.Project("other").Create("other") // This starts the relay.
	_, peak := peakMemory(t, app, "create", "-y", "-n", "bench", "--provider", w.Provider, "--allow-large-files")
	return peak
}

// generate makes a packed repository with some uncommitted work. Its files start at about 1 kB,
// 50 to a folder, and each commit after the first adds a line to two of them.
func generate(t rig.T, w *rig.World, files, commits int) rig.Dir {
	random := rand.New(rand.NewPCG(1, 1))
	contents := make([][]byte, files)
	var history bytes.Buffer
	grow := func(file, lines int) {
		for range lines {
			contents[file] = fmt.Appendf(contents[file], "\tresult%d := compute(input, options, %d)\n", random.IntN(100), random.IntN(1e6))
		}
		fmt.Fprintf(&history, "M 644 inline src/%d/%d/%d.go\ndata %d\n%s\n", file/1000, file/50, file, len(contents[file]), contents[file])
	}
	for commit := range commits {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 7\nChange\n", 1_700_000_000+commit)
		if commit > 0 {
			grow(random.IntN(files), 1)
			grow(random.IntN(files), 1)
			continue
		}
		for file := range files {
			grow(file, 22)
		}
	}
	app := w.Home.Mkdir("app")
	load := app.Command("bash", "-ec", "git init -q; git fast-import --quiet; git repack -adfq; git reset -q --hard")
	load.Stdin = &history
	if out, err := load.CombinedOutput(); err != nil {
		t.Fatalf("generate a repository: %v\n%s", err, out)
	}
	// Until its index is a second newer than its files, git reads them all for each status.
	app.Sh("sleep 1; git status; echo staged >>src/0/0/0.go; git add src/0/0; echo unstaged >>src/0/0/1.go; echo untracked >notes.txt")
	return app
}
