//go:build e2e

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

func TestUnusableBubblewrapSaysWhatToDo(t *testing.T) {
	rig.Bubblewrap(t)
	// A bwrap that only ever fails stands in for one that is denied its namespaces.
	failing, err := exec.LookPath("false")
	want.OK(t, err)
	denied := t.TempDir()
	want.OK(t, os.Symlink(failing, denied+"/bwrap"))

	for path, expected := range map[string]string{t.TempDir(): "apt install bubblewrap", denied: "user namespaces"} {
		t.Setenv("PATH", path)
		p := openBare(t)
		_, checkErr := p.Check(t.Context())
		for _, err := range []error{checkErr, p.Create(t.Context(), provider.Spec{ID: "id"})} {
			if !errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Error(), expected) {
				t.Errorf("the error is %v, want an unavailable provider and %q", err, expected)
			}
		}
		left, err := p.List(t.Context())
		want.OK(t, err)
		want.Equal(t, left, nil)
		want.OK(t, p.Destroy(t.Context(), "id"))
	}
}

func TestProgramsComeAloneAndFollowUpgrades(t *testing.T) {
	var progress strings.Builder
	in := subject(t).Install(t).Reopen(func(c *provider.Config) { c.Progress = &progress })
	dir := t.TempDir()
	write(t, dir+"/bin/neighbour", "#!/bin/sh\n")
	write(t, dir+"/versions/1", "#!/bin/sh\necho one\n")
	write(t, dir+"/versions/2", "#!/bin/sh\necho two\n")
	write(t, dir+"/node_modules/private/data", "not the program's\n")
	write(t, dir+"/node_modules/.pnpm/dependency/data", "loaded\n")
	want.OK(t, os.Symlink(".pnpm/dependency", dir+"/node_modules/dependency"))
	write(t, dir+"/node_modules/a/node_modules/b/package.json", `{"dependencies": {"dependency": "1", "b": "1", "absent": "1"}}`)
	write(t, dir+"/node_modules/a/node_modules/b/cli", "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../../../dependency/data\"\n")
	want.OK(t, errors.Join(os.Symlink("../versions/1", dir+"/bin/single"), os.Symlink("../node_modules/a/node_modules/b/cli", dir+"/bin/package")))
	path := os.Getenv("PATH")
	t.Setenv("PATH", dir+"/bin:"+path)

	m := in.New(provider.Spec{Programs: []string{"single", "package", "single", "env", "not-installed"}})
	m.Prints("single; package; bash -lc single", "one\nloaded\none")
	m.Prints("cd /opt/host; echo bin/* lib/*/*", "bin/env bin/package bin/single lib/package/node_modules lib/single/1")
	m.Prints("cd /opt/host/lib/package; echo node_modules/*", "node_modules/a node_modules/dependency")
	m.Prints(`awk '$2 ~ "^/opt/host" {print substr($4, 1, 2)}' /proc/mounts`, "ro\nro\nro")

	// Whoever starts the machine next may have another PATH.
	t.Setenv("PATH", path)
	m.Do(in.Stop, provider.Stopped)
	want.OK(t, errors.Join(os.Remove(dir+"/bin/single"), os.Symlink("../versions/2", dir+"/bin/single"), os.RemoveAll(dir+"/node_modules")))
	m.Do(in.Start, provider.Running)
	m.Prints("single; command -v package || echo gone", "two\ngone")
	if !strings.Contains(progress.String(), "package is no longer installed") {
		t.Errorf("the progress is %q", progress.String())
	}
}

func TestRecycledPIDIsLeftAlone(t *testing.T) {
	in := subject(t).Install(t)
	m := in.New(provider.Spec{})
	m.Do(in.Stop, provider.Stopped)

	unrelated := exec.Command("cat")
	input, err := unrelated.StdinPipe()
	want.OK(t, errors.Join(err, unrelated.Start()))
	var first process
	folder := machine{filepath.Join(in.Config.Dir, m.ID)}
	want.OK(t, folder.read(processFile, &first))
	first.PID = unrelated.Process.Pid
	first.Started = "an earlier boot/1"
	want.OK(t, folder.write(processFile, first))

	m.Do(in.Stop, provider.Stopped)
	m.Do(in.Destroy, provider.Missing)
	want.OK(t, errors.Join(kill(t.Context(), first), input.Close(), unrelated.Wait()))
}

func TestNoZombies(t *testing.T) {
	in := subject(t).Install(t)
	m := in.New(provider.Spec{})
	m.Sh(`orphan=$(sleep 0.05 >/dev/null & echo $!); while test -e /proc/$orphan; do sleep 0.01; done`)

	var first process
	want.OK(t, machine{filepath.Join(in.Config.Dir, m.ID)}.read(processFile, &first))
	now, err := first.status()
	want.OK(t, err)
	bwrap, err := readStatus(now.parent)
	want.OK(t, err)
	m.Do(in.Stop, provider.Stopped)
	want.OK(t, bwrap.await(t.Context(), func(now status) bool { return now.PID == 0 }))
}

func TestAbandonedBootLeavesNoProcess(t *testing.T) {
	in := subject(t).Install(t)
	m := in.New(provider.Spec{})
	m.Do(in.Stop, provider.Stopped)

	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	folder := machine{filepath.Join(in.Config.Dir, m.ID)}
	for range 5 {
		// A boot that wins the race with its context is stopped like any other.
		_ = in.Provider.(*host).boot(abandoned, folder)
		m.Do(in.Stop, provider.Stopped)
	}
	rig.Eventually(t, func() error {
		outputs, err := filepath.Glob("/proc/[0-9]*/fd/1")
		for _, output := range outputs {
			if target, err := os.Readlink(output); err == nil && strings.HasSuffix(target, m.ID+"/"+bootLogFile) {
				return fmt.Errorf("%s is still the machine's log", output)
			}
		}
		return err
	})
}
