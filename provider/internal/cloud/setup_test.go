//go:build full

package cloud

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentbox/e2e/rig/want"

	"github.com/creack/pty"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// containers is a vendor with no API, whose image is the stock one after a script.
type containers struct {
	Driver
	pool  *sim.Pool
	image string

	mu        sync.Mutex
	machines  map[string]*sim.Machine
	snapshots map[string]string
	// runs and uploads count the calls of each kind.
	runs, uploads int
}

func rent(t *testing.T, image string) (*containers, *providertest.Installation) {
	t.Parallel()
	c := &containers{pool: sim.NewPool(t), image: image, machines: map[string]*sim.Machine{}, snapshots: map[string]string{}}
	open := func(config provider.Config) (provider.Provider, error) { return New(config, c), nil }
	return c, providertest.Subject{Open: open, Guest: rig.Guest(t)}.Install(t)
}

func (*containers) Traits() provider.Traits { return provider.Traits{Rented: true} }

func (c *containers) Create(_ context.Context, spec provider.Spec) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if spec.Snapshot != "" {
		c.machines[spec.ID], err = c.pool.Boot(c.snapshots[spec.Snapshot], "vendor")
	} else if c.machines[spec.ID], err = c.pool.Boot(c.pool.Stock, "vendor"); err == nil {
		_, err = c.machines[spec.ID].Sh(c.image)
	}
	return err
}

func (c *containers) machine(id string) *sim.Machine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.machines[id]
}

func (c *containers) State(_ context.Context, id string) (provider.State, error) {
	if c.machine(id) == nil {
		return provider.Missing, nil
	}
	return provider.Running, nil
}

// Destroy leaves the container to the pool.
func (c *containers) Destroy(_ context.Context, id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.machines, id)
	return nil
}

func (c *containers) List(context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.machines)), nil
}

func (c *containers) Run(ctx context.Context, id, script string) (string, error) {
	c.mu.Lock()
	c.runs++
	c.mu.Unlock()
	out, err := c.machine(id).Command(ctx, "root", "bash", "-c", script).CombinedOutput()
	return string(out), err
}

func (c *containers) Upload(ctx context.Context, id, path string, content []byte) error {
	c.uploads++
	cmd := c.machine(id).Command(ctx, "nobody", "cp", "/dev/stdin", path)
	cmd.Stdin = bytes.NewReader(content)
	return cmd.Run()
}

func (c *containers) Open(ctx context.Context, id string, argv []string) (io.ReadWriteCloser, error) {
	cmd := c.machine(id).Command(context.WithoutCancel(ctx), "root", argv...)
	cmd.Args = slices.Insert(cmd.Args, slices.Index(cmd.Args, "exec")+1, "--tty", "--detach-keys", strings.Repeat("ctrl-a,ctrl-b,", 8)+"z")
	terminal, err := pty.Start(cmd)
	if err == nil {
		go func() { _ = cmd.Wait() }() // It ends with its container.
	}
	return terminal, err
}

func (c *containers) TakeSnapshot(_ context.Context, id, name string) (err error) {
	c.snapshots[name], err = c.machine(id).Commit()
	return err
}

func (c *containers) Snapshots(context.Context) ([]string, error) {
	return slices.Collect(maps.Keys(c.snapshots)), nil
}

func (c *containers) DeleteSnapshot(_ context.Context, name string) error {
	delete(c.snapshots, name)
	return nil
}

func (c *containers) sh(t *testing.T, id, script string) {
	t.Helper()
	_, err := c.machine(id).Sh(script)
	want.OK(t, err)
}

func TestVendorsUserHasTheIDAndTheAgents(t *testing.T) {
	c, in := rent(t, `useradd --uid 1000 --create-home --home-dir /vendor ubuntu; chmod 755 /vendor
		useradd --uid 1001 --create-home vscode
		mkdir /vendor/bin; ln -s "$(readlink -f /usr/local/bin/codex)" /vendor/bin/codex; rm /usr/local/bin/codex
		echo 'PATH=$PATH:/vendor/bin' >>/vendor/.bashrc`)
	m := in.New(provider.Spec{})
	m.Prints(`echo $(id -un) $(id -gn) $(id -u ubuntu) $(sudo -n id -u) $(stat -c %U ~ ~/.bashrc /workspace) $(readlink "$(which codex)")`,
		"vscode vscode 1000 0 vscode vscode vscode /vendor/bin/codex")
	if c.runs != 2 || c.uploads != 1 {
		t.Errorf("a machine that lacks only the guest took %d scripts and %d uploads", c.runs, c.uploads)
	}
}

func TestGuestIsSentOnlyWhenNew(t *testing.T) {
	c, in := rent(t, "true")
	m := in.New(provider.Spec{})
	m.Sh("echo secret >.env; touch kept")
	spec := provider.Spec{Snapshot: m.Snapshot("/workspace/.env")}

	c.runs = 0
	c.uploads = 0
	clone := in.New(spec)
	clone.Prints("ls -A . /tmp", ".:\nkept\n\n/tmp:"+m.Sh("ls -A /tmp | sed 's/^/\\n/'"))
	if c.runs != 1 || c.uploads != 0 {
		t.Errorf("a machine that lacks nothing took %d scripts and %d uploads", c.runs, c.uploads)
	}

	newer := in.Config
	newer.Guest = providertest.NewBuild(rig.Guest(t))
	want.OK(t, New(newer, c).setUp(t.Context(), provider.Spec{ID: clone.ID}))
	if c.uploads != 1 {
		t.Errorf("a new guest took %d uploads", c.uploads)
	}
}

func TestKilledMachineInitLeavesNoProcessBehind(t *testing.T) {
	c, in := rent(t, "true")
	m := in.New(provider.Spec{})
	m.Sh("setsid sleep 1001 </dev/null &>/dev/null & until pgrep -fx 'sleep 1001'; do sleep 0.01; done")
	c.sh(t, m.ID, `setsid sleep 1002 </dev/null &>/dev/null & until pgrep -fx 'sleep 1002'; do sleep 0.01; done
		kill -KILL "$(pgrep -f 'agentbox-ctl kee[p]')"; while pgrep -f 'agentbox-ctl boo[t]'; do sleep 0.01; done`)
	m.Prints("pgrep -afx 'sleep 100.' | cut -d' ' -f2-", "sleep 1002")
}

// The machines have no route out, so a script that notes its arguments stands in for each installer.
func TestMissingToolsAreInstalled(t *testing.T) {
	const standIn = `stand_in() { printf '#!/bin/sh\necho "${0##*/} $*" >>/asked\n%s\n' "$2" >"/usr/local/sbin/$1"; chmod +x "/usr/local/sbin/$1"; }; `
	for name, test := range map[string]struct{ image, expected string }{
		"apt, locked at first": {
			`dpkg --remove tmux; stand_in apt-get 'mkdir /locked 2>/dev/null || exit 0; echo Could not get lock; exit 100'`,
			"install --no-install-recommends tmux\n",
		},
		"dnf": {
			`rm /usr/bin/{apt-get,tmux}; stand_in dnf; stand_in rpm 'printf "installed:%s " ca-certificates findutils ncurses-term openssh-clients procps-ng python3-pip util-linux'`,
			"install_weak_deps=False gcc-c++ tmux\n",
		},
		"npm": {
			`rm /usr/local/bin/codex; stand_in npm 'ln -s /bin/true /usr/local/bin/codex'`,
			"--loglevel error @openai/codex@",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, in := rent(t, standIn+test.image)
			want.OK(t, c.Create(t.Context(), provider.Spec{ID: "base"}))
			want.OK(t, New(in.Config, c).InstallTools(t.Context(), "base"))
			c.sh(t, "base", fmt.Sprintf(`[[ $(cat /asked)$'\n' == *'%s'* ]] || { cat /asked; exit 1; }`, test.expected))
		})
	}
}
