//go:build soak

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

const (
	soakBoxes  = 50
	soakRounds = 6
)

// footprint is what the relay holds.
type footprint struct{ PID, Goroutines, Descriptors int }

func relayFootprint(t *testing.T, app rig.Dir) (f footprint) {
	app.TryAgentbox("relay", "status", "--json").JSON(&f)
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", f.PID))
	want.OK(t, err)
	f.Descriptors = len(open)
	return f
}

func atOnce(n int, work func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { work(i) })
	}
	all.Wait()
}

type soak struct {
	t         *testing.T
	disk, app rig.Dir
	// finished counts rounds, and killed the commands that were.
	finished, killed atomic.Int64
}

func TestSoak(t *testing.T) {
	w := rig.NewWorldOn(t, "docker")
	w.Timeout *= 3
	s := &soak{t: t, disk: w.Root.Mkdir("disk")}
	t.Cleanup(func() {
		w.Root.TrySh(`cd disk/app; agentbox ls -g --json | grep -oP '"id": "\K\w+' | xargs -rn1 agentbox destroy -y --discard; agentbox relay stop`)
		w.Root.Sh("cp -r disk/state last-state || true; umount --lazy disk")
		w.Setenv("AGENTBOX_HOME", w.Root.Join("last-state"))
	})
	w.Root.Sh("mount -t tmpfs -o size=200m tmpfs disk; mv " + w.Project("app").Path + " disk/app")
	s.app = s.disk.Sub("app")
	w.Setenv("AGENTBOX_HOME", s.disk.Join("state"))
	origin := w.ServeGitOverHTTP().Publish(s.app, "app")
	s.app.Create("first").Destroy()
	before := relayFootprint(t, s.app)

	for batch := range soakBoxes / 10 {
		atOnce(10, func(i int) { s.app.Create(fmt.Sprint("b", 10*batch+i)) })
	}
	ctx, calm := context.WithCancel(t.Context())
	var trouble sync.WaitGroup
	trouble.Go(func() { s.killRelays(ctx) })
	trouble.Go(func() { s.killCreates(ctx) })
	trouble.Go(func() { s.readRecords(ctx) })
	trouble.Go(func() { s.fillDisk(ctx) })
	atOnce(soakBoxes, func(i int) {
		for round := range soakRounds - 1 {
			s.commitAndPush(i, round, true)
		}
	})
	calm()
	trouble.Wait()
	t.Logf("%d commands were killed", s.killed.Load())

	// One relay then does a whole round, and sees each box go.
	last := relayFootprint(t, s.app).PID
	atOnce(soakBoxes, func(i int) {
		s.commitAndPush(i, soakRounds-1, false)
		name := fmt.Sprint("b", i)
		tip := w.Box(name).Sh("git rev-parse HEAD")
		s.app.AwaitRef("agentbox/"+name, tip)
		origin.AwaitRef("agentbox/"+name, tip)
		s.app.Agentbox("destroy", "-y", name)
		want.Equal(t, s.app.Sh("git rev-list --count main..agentbox/"+name), fmt.Sprint(soakRounds))
	})
	for _, made := range w.Boxes() {
		s.app.TryAgentbox("destroy", "-y", made.Name) // The relay may be clearing it away.
	}
	rig.Eventually(t, func() error {
		if after := relayFootprint(t, s.app); after.PID != last || after.Goroutines > before.Goroutines || after.Descriptors > before.Descriptors {
			return fmt.Errorf("the relay began with %+v, and has %+v", before, after)
		}
		return nil
	})
	t.Logf("the relay began with %+v, and has %+v", before, relayFootprint(t, s.app))
	// Only prune can find a container that the engine finished after both its create and the relay were killed.
	t.Logf("left for prune: %v", w.Leftovers("container"))
	s.app.Agentbox("prune", "-y")
	want.Equal(t, w.Leftovers("container"), []string{})
	// A git that is killed leaves an unfinished object, which is for git prune to remove.
	want.Equal(t, s.app.Sh(`git prune; git fsck --no-dangling --no-progress; git for-each-ref refs/agentbox/; git status --short
		find .git -name '*.lock' -o -name 'tmp_*'; find ../state/state ../state/work "$TMPDIR" -mindepth 1`), "")
}

// commitAndPush tries until it is told that it has succeeded. A commit that was made before a kill is not made twice.
func (s *soak) commitAndPush(box, round int, kill bool) {
	// A git that is hung up on just as it makes a lock leaves it behind, in a box as in any terminal.
	script := fmt.Sprintf(`exec 9>~/turn; flock 9; find .git -name '*.lock' -delete
		git cat-file -e HEAD:r%d || { head -c 9999 /dev/urandom >r%[1]d; git add r%[1]d; git commit -qm %[1]d; }; git push -q`, round)
	var output []byte
	for range 200 {
		cmd := s.app.Command("agentbox", "shell", fmt.Sprint("b", box), "--", "bash", "-ec", script)
		if kill && rand.IntN(4) == 0 {
			cmd = s.app.Command("timeout", append([]string{"-s", "KILL", fmt.Sprintf("%.2f", 0.01+rand.Float64())}, cmd.Args...)...)
		}
		var err error
		if output, err = cmd.CombinedOutput(); err == nil {
			s.finished.Add(1)
			return
		} else if cmd.ProcessState.ExitCode() < 0 {
			s.killed.Add(1)
		} else if !kill {
			break
		}
		time.Sleep(rand.N(2 * time.Second))
	}
	s.t.Errorf("box %d never finished round %d: %s", box, round, output)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *soak) killRelays(ctx context.Context) {
	kills := 0
	for ; pause(ctx, 2*time.Second+rand.N(20*time.Second)); kills++ {
		if pid := relayPID(s.app); pid > 0 {
			want.OK(s.t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s.t.Logf("the relay was killed %d times", kills)
	if kills == 0 {
		s.t.Error("the relay was never killed")
	}
}

func (s *soak) killCreates(ctx context.Context) {
	for pause(ctx, 5*time.Second) {
		_ = s.app.Command("timeout", "-s", "KILL", fmt.Sprintf("%.2f", 0.01+5*rand.Float64()), "agentbox", "create", "-y", "--provider", "docker").Run()
	}
}

func (s *soak) readRecords(ctx context.Context) {
	for pause(ctx, 100*time.Millisecond) {
		records, _ := filepath.Glob(s.disk.Join("state/state/[^.]*.json"))
		for _, record := range records {
			if data, err := os.ReadFile(record); err == nil && !json.Valid(data) {
				s.t.Errorf("%s is torn: %q", record, data)
			}
		}
	}
}

func (s *soak) fillDisk(ctx context.Context) {
	for s.finished.Load() < 2*soakBoxes {
		if !pause(ctx, 100*time.Millisecond) {
			return
		}
	}
	s.disk.TrySh("cat /dev/zero >ballast").Fails(1, "No space left")
	time.Sleep(8 * time.Second)
	s.disk.Sh("rm ballast")
}
