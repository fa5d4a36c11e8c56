package providertest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/link"
	"agentbox/provider"
)

func placeIsStable(t *testing.T, in *Installation) {
	found, err := in.Check(in.ctx)
	must(t, "check", err)
	if found == "" {
		t.Error("Check did not say what it found")
	}
	again := in.Reopen(func(c *provider.Config) { c.Place = in.Place() })
	if again.Place() != in.Place() {
		t.Errorf("the place %q became %q", in.Place(), again.Place())
	}
}

func machineHasUserAndFolders(_ *testing.T, in *Installation) {
	m := in.New(provider.Spec{Name: "My_Project.2"})
	m.Is(provider.Running)
	m.Prints(`echo $(id -un) $(id -u) $(id -g) $HOME ~`+link.User+` $PWD $(`+hostname(in)+`)`,
		fmt.Sprintf("%s %d %[2]d %s %[3]s %s my-project-2", link.User, link.UID, link.Home, link.Workspace))
	m.Prints("ls -A "+link.Workspace, "")
	for _, dir := range []string{link.Home, link.Workspace, link.StateDir, link.LogDir, link.RunDir, "/tmp"} {
		m.Sh("touch " + dir + "/probe")
	}
	m.Prints("cd "+link.GuestDir+"; test -x "+link.GuestName+"; test -w . || test -w "+link.GuestName+" || echo read-only", "read-only")
}

// hostname is a script that prints the machine's name.
// Where a vendor forbids even root to change that, it prints the name that the guest was given.
func hostname(in *Installation) string {
	if !in.Traits().Rented {
		return "uname -n"
	}
	return `if sudo -n hostname "$(uname -n)" 2>/dev/null; then uname -n; else cat ` + link.HostnameFile + "; fi"
}

func missingMachine(t *testing.T, in *Installation) {
	m := in.Machine(NewID())
	m.Is(provider.Missing)
	m.Do(in.Destroy, provider.Missing)
	if in.Start(in.ctx, m.ID) == nil {
		t.Error("a missing machine started")
	}
	refusesDial(t, m)
	hasMachines(t, in)
}

func stopKeepsFilesAndEndsProcesses(t *testing.T, in *Installation) {
	const folders = link.Home + " " + link.Workspace + " " + link.StateDir + " " + link.LogDir
	m := in.New(plain)
	m.Sh("for dir in " + folders + "; do echo kept >$dir/file; done")
	m.Sh(daemon("stubborn", "trap '' TERM HUP; while :; do sleep 1; done"))
	m.Do(in.Start, provider.Running)
	m.Prints(count("stubborn"), "1")

	l := m.Link()
	m.Do(in.Stop, provider.Stopped)
	m.Do(in.Stop, provider.Stopped)
	awaitLinkClosed(t, in, l)
	refusesDial(t, m)
	hasMachines(t, in, m.ID)

	later := in.Reopen(func(*provider.Config) {})
	m = later.Machine(m.ID)
	m.Do(later.Start, provider.Running)
	m.Prints("for dir in "+folders+"; do cat $dir/file; done", "kept\nkept\nkept\nkept")
	m.Prints(count("stubborn"), "0")
}

func destroyInAnyState(t *testing.T, in *Installation) {
	running := in.New(plain)
	stopped := in.New(plain)
	running.Sh("mkdir -p locked/deep; touch locked/deep/file; chmod 500 locked/deep; chmod 0 locked")
	l := running.Link()
	stopped.Do(in.Stop, provider.Stopped)

	running.Do(in.Destroy, provider.Missing)
	awaitLinkClosed(t, in, l)
	hasMachines(t, in, stopped.ID)

	var twice errgroup.Group
	for range 2 {
		twice.Go(func() error { return in.Destroy(in.ctx, stopped.ID) })
	}
	must(t, "destroy twice at once", twice.Wait())
	stopped.Is(provider.Missing)
	hasMachines(t, in)
}

func machineEndsWithItsGuest(t *testing.T, in *Installation) {
	m := in.New(plain)
	m.Sh(daemon("bystander", "while :; do sleep 1; done"))
	// The guest is the command's parent. Whether the command gets to report is a race.
	_ = run(in.ctx, m.Link(), "kill -KILL $PPID", nil, nil)
	awaitState(t, m, provider.Stopped)

	m.Do(in.Start, provider.Running)
	m.Prints(count("bystander"), "0")
}

func installationsAreApart(t *testing.T, in *Installation) {
	m := in.New(plain)
	other := in.Reopen(asAnotherUser(t))
	hasMachines(t, other)
	other.Machine(m.ID).Do(other.Destroy, provider.Missing)
	m.Is(provider.Running)
	hasMachines(t, in, m.ID)
}

func concurrentCreates(t *testing.T, in *Installation) {
	ids := []string{NewID(), NewID(), NewID()}
	var creates errgroup.Group
	for _, id := range ids {
		own := in.Reopen(func(*provider.Config) {})
		creates.Go(func() error { return own.Create(in.ctx, provider.Spec{ID: id}) })
	}
	must(t, "create", creates.Wait())
	hasMachines(t, in, ids...)
	for _, id := range ids {
		in.Machine(id).Prints("touch "+id+" ~/"+id+".home /tmp/"+id+".tmp; ls; ls ~ | grep -c home$; ls /tmp | grep -c tmp$", id+"\n1\n1")
	}
}

func failedCreateLeavesNothing(t *testing.T, in *Installation) {
	absent := filepath.Join(t.TempDir(), "absent")
	fails := func(in *Installation, spec provider.Spec, why string) {
		spec.ID = NewID()
		if err := in.Create(in.ctx, spec); err == nil || errors.Is(err, provider.ErrUnavailable) {
			t.Errorf("create with %s: %v", why, err)
		}
		in.Machine(spec.ID).Do(in.Destroy, provider.Missing)
		hasMachines(t, in)
	}
	fails(in.Reopen(func(c *provider.Config) { c.Guest = NewBuild(absent) }), plain, "no guest")
	fails(in, provider.Spec{Shares: []provider.Share{{Host: absent, Box: "/mnt/share"}}}, "a share that does not exist")
	in.New(plain).Sh("true")
}

// interruptedCreateLeavesNothing must pass wherever the interruption falls. The delays only vary that point.
func interruptedCreateLeavesNothing(t *testing.T, in *Installation) {
	for _, delay := range []int{0, 3, 10, 30, 100} {
		m := in.Machine(NewID())
		ctx, cancel := context.WithTimeout(in.ctx, time.Duration(delay)*time.Millisecond)
		err := in.Create(ctx, provider.Spec{ID: m.ID})
		cancel()
		if errors.Is(err, provider.ErrUnavailable) {
			t.Errorf("an interruption was taken for an unavailable provider: %v", err)
		}
		m.Do(in.Destroy, provider.Missing)
	}
	survivor := in.New(plain)
	survivor.Sh("true")
	hasMachines(t, in, survivor.ID)
}

// daemon is a script that leaves another running in a session of its own, under a name for count.
func daemon(name, script string) string {
	return fmt.Sprintf("cat >/tmp/%s <<'END'\ntouch $0.up; %s\nEND\n"+
		"setsid bash /tmp/%[1]s </dev/null &>/dev/null &\n"+
		"until test -e /tmp/%[1]s.up; do sleep 0.01; done", name, script)
}

// count is a script that prints 1 if a daemon of that name is running, and else 0.
func count(name string) string {
	pattern := "[" + name[:1] + "]" + name[1:] // The brackets keep grep from finding itself.
	return fmt.Sprintf(`if grep -qsxz "/tmp/%s" /proc/[0-9]*/cmdline; then echo 1; else echo 0; fi`, pattern)
}

func hasMachines(t *testing.T, in *Installation, want ...string) {
	t.Helper()
	got, err := in.List(in.ctx)
	must(t, "list", err)
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the machines are %q, want %q", got, want)
	}
}

func awaitState(t *testing.T, m Machine, want provider.State) {
	t.Helper()
	for {
		got, err := m.in.State(m.in.ctx, m.ID)
		must(t, "wait for the machine to be "+string(want), errors.Join(err, m.in.ctx.Err()))
		if got == want {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}
