package providertest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"agentbox/provider"
)

// Snapshot takes a snapshot of the machine, and returns its id.
func (m Machine) Snapshot(omit ...string) string {
	m.in.t.Helper()
	id := NewID()
	must(m.in.t, "take a snapshot", m.in.Provider.(provider.Snapshotter).Snapshot(m.in.ctx, m.ID, id, omit))
	return id
}

func hasSnapshots(t *testing.T, in *Installation, want ...string) {
	t.Helper()
	got, err := in.Provider.(provider.Snapshotter).Snapshots(in.ctx)
	must(t, "list snapshots", err)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the snapshots are %q, want %q", got, want)
	}
}

func snapshotKeepsFilesExactly(t *testing.T, in *Installation) {
	old := in.New(provider.Spec{Name: "old"})
	old.Sh(`mkdir -p kept/{empty,closed} private/deep; echo secret | tee .env private/deep/key $'odd\nname' >~/.token
		echo shown >.env.example; echo home >~/file; cd kept
		echo one >file; ln file twin; ln -s /nowhere link; mkfifo pipe; echo two >closed/$'-a\\ b\n'
		echo start >holes; truncate -s 1M holes; echo middle >>holes; truncate -s 2M holes
		chmod 751 file; chmod 555 closed; find . -exec touch -h -d @1000000000 {} +`)
	const describe = `cd kept; find . -printf '%p %y %m %u %n %Ts %l\n' | sort; cksum file holes closed/*`
	want := old.Sh(describe)

	omit := []string{"/workspace/.env", "/workspace/private/", "/workspace/odd\nname", "/home/vscode/.token"}
	for i := range 50_000 {
		omit = append(omit, fmt.Sprintf("/workspace/absent/%d", i))
	}
	l := old.Link()
	spec := provider.Spec{Name: "new", Snapshot: old.Snapshot(omit...)}
	old.Is(provider.Running)
	if in.Traits().SnapshotRestarts {
		awaitLinkClosed(t, in, l)
		l = old.Link()
	}
	must(t, "use the old machine's link and files", run(in.ctx, l, "test -s .env; echo later >kept/file", nil, nil))
	hasSnapshots(t, in, spec.Snapshot)
	hasSnapshots(t, in.Reopen(asAnotherUser(t)))

	first := in.New(spec)
	first.Prints(describe, want)
	first.Prints("LC_ALL=C ls -A; test ! -e ~/.token; cat ~/file; "+hostname(in), ".env.example\nkept\nhome\nnew")
	first.Sh("echo mine >>kept/file")
	in.New(spec).Prints(describe, want)
}

func snapshotOfASnapshot(t *testing.T, in *Installation) {
	snapshotter := in.Provider.(provider.Snapshotter)
	first := in.New(plain)
	first.Sh("mkdir gone swapped private; touch kept gone/file swapped/key; echo secret | tee private/key >later-secret")
	older := first.Snapshot()
	second := in.New(provider.Spec{Snapshot: older})

	second.Do(in.Stop, provider.Stopped)
	for range 2 {
		must(t, "delete the snapshot", snapshotter.DeleteSnapshot(in.ctx, older))
	}
	hasSnapshots(t, in)
	if in.Create(in.ctx, provider.Spec{ID: NewID(), Snapshot: older}) == nil {
		t.Error("a machine started from a deleted snapshot")
	}
	second.Do(in.Start, provider.Running)

	second.Sh("rm -r gone swapped; ln -s private swapped; touch new")
	third := in.New(provider.Spec{Snapshot: second.Snapshot("/workspace/later-secret", "/workspace/private/key")})
	third.Prints("find . -mindepth 1 -printf '%P %y\n' | sort", "kept f\nnew f\nprivate d\nswapped l")
}

func snapshotOfABusyMachine(_ *testing.T, in *Installation) {
	m := in.New(plain)
	m.Sh("echo steady >file")
	m.Sh(daemon("build", "cd /workspace; while :; do mkdir out; seq 20000 | tee out/{1..9} >log; rm -r out; ln -s /tmp out; rm out; sleep 0.01; done"))
	m.Sh("until test -e log; do sleep 0.01; done")
	snapshot := m.Snapshot()
	if in.Traits().SnapshotRestarts {
		m.Prints(count("build"), "0")
	} else {
		m.Sh("rm log; until test -e log; do sleep 0.01; done")
	}
	m.Do(in.Destroy, provider.Missing)
	in.New(provider.Spec{Snapshot: snapshot}).Prints("cat file", "steady")
}

func interruptedSnapshotLeavesNothing(t *testing.T, in *Installation) {
	snapshotter := in.Provider.(provider.Snapshotter)
	if snapshotter.Snapshot(in.ctx, NewID(), NewID(), nil) == nil {
		t.Error("a missing machine has a snapshot")
	}
	m := in.New(plain)
	m.Sh("touch {1..200}")
	for _, delay := range []time.Duration{0, 2 * time.Millisecond, 20 * time.Millisecond, 700 * time.Millisecond} {
		id := NewID()
		ctx, cancel := context.WithTimeout(in.ctx, delay)
		t.Logf("interrupted after %s: %v", delay, snapshotter.Snapshot(ctx, m.ID, id, nil))
		cancel()
		must(t, "delete the snapshot", snapshotter.DeleteSnapshot(in.ctx, id))
		hasSnapshots(t, in)
	}
	m.Prints("ls | wc -l", "200")
}
