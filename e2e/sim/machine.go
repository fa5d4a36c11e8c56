// Package sim is what the simulated clouds share: machines that are real containers, injected faults, and latency.
// Each cloud's simulator is a package below it, and speaks its vendor's protocols on loopback.
package sim

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"agentbox/e2e/rig"
)

//go:embed Dockerfile
var dockerfile []byte

// Pool makes the machines of one simulated cloud, and removes them and their images when the test ends.
type Pool struct {
	// Stock is the image of a new machine. It has no user with id 1000.
	Stock string

	engine, label string
}

// NewPool needs the engine of "make test-full", which has the stock image.
func NewPool(t rig.T) *Pool {
	t.Helper()
	p := &Pool{engine: rig.Docker(t), label: "agentbox.sim=" + rand.Text()}
	p.Stock = fmt.Sprintf("agentbox/sim:%.6x", sha256.Sum256(append([]byte(rig.DefaultImage(t)), dockerfile...)))
	if _, err := p.docker("image", "inspect", p.Stock); err != nil {
		rig.Lacking(t, "the engine lacks %s", p.Stock)
	}
	t.Cleanup(func() {
		for _, kind := range []string{"container", "image"} {
			if err := p.removeAll(kind); err != nil {
				t.Errorf("remove the simulated cloud's %ss: %v", kind, err)
			}
		}
	})
	return p
}

func (p *Pool) removeAll(kind string) error {
	listed, err := p.docker(kind, "ls", "--all", "--quiet", "--filter", "label="+p.label)
	if err != nil {
		return err
	}
	// An image cannot be removed before those that were made from it, so repeat while there is progress.
	for ids := strings.Fields(listed); len(ids) > 0; {
		var left []string
		for _, id := range ids {
			if _, removeErr := p.docker(kind, "rm", "--force", id); removeErr != nil && !strings.Contains(removeErr.Error(), "No such") {
				left = append(left, id)
				err = removeErr
			}
		}
		if len(left) == len(ids) {
			return err
		}
		ids = left
	}
	return nil
}

func (p *Pool) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "docker", append([]string{"--host", p.engine}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent"}
	cmd.WaitDelay = time.Second
	return cmd
}

func (p *Pool) docker(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	out, err := p.command(ctx, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("docker %s: %w: %s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Machine is a container with no network, whose first process only reaps.
type Machine struct {
	pool *Pool
	id   string
}

// Boot starts a machine from Stock, or from a result of Commit.
func (p *Pool) Boot(image, hostname string) (*Machine, error) {
	id, err := p.docker("run", "--detach", "--init", "--network", "none", "--label", p.label,
		"--hostname", hostname, "--add-host", hostname+":127.0.0.1", image, "sleep", "infinity")
	return &Machine{pool: p, id: id}, err
}

// Command prepares a program that runs in the machine as the named user, with pipes and no terminal.
func (m *Machine) Command(ctx context.Context, user string, argv ...string) *exec.Cmd {
	return m.pool.command(ctx, append([]string{"exec", "--interactive", "--user", user, m.id}, argv...)...)
}

// Sh runs a script as root.
func (m *Machine) Sh(script string) (string, error) {
	return m.pool.docker("exec", m.id, "bash", "-ec", script)
}

// Stop ends all processes, and keeps the files.
func (m *Machine) Stop() error { return m.do("stop", "--time", "0") }

// Start follows Stop.
func (m *Machine) Start() error { return m.do("start") }

// Remove works in any state.
func (m *Machine) Remove() error { return m.do("rm", "--force") }

func (m *Machine) do(args ...string) error {
	_, err := m.pool.docker(append(args, m.id)...)
	return err
}

// Commit returns an image of the machine's files, which lasts as long as the pool.
func (m *Machine) Commit() (string, error) { return m.pool.docker("commit", m.id) }
