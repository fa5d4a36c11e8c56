package providertest

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentbox/internal/link"
	"agentbox/provider"
)

// defaultTimeout limits each test. It only ends a hang, and is no measure of speed.
const defaultTimeout = 3 * time.Minute

// Subject is a provider to test.
type Subject struct {
	Open func(provider.Config) (provider.Provider, error)
	// Place is the engine or account that the tests may use.
	Place string
	// Guest is the path of a Linux agentbox for the architecture of the provider's machines.
	Guest string
	// Getenv stands in for the user's variables. Nil means the test's own.
	Getenv func(name string) string
	// Environ returns the user's whole environment, for a provider that runs their programs.
	Environ func() []string
	// Timeout limits each test, for machines that need more than three minutes.
	Timeout time.Duration
}

// Installation is one user's use of a provider. All that it made is removed when the test ends.
// Its methods, and those of its machines, fail the test rather than return an error.
type Installation struct {
	provider.Provider
	Config provider.Config

	t    testing.TB
	ctx  context.Context
	open func(provider.Config) (provider.Provider, error)
}

// Install returns a new installation, which shares nothing with any other but its place.
func (s Subject) Install(t testing.TB) *Installation {
	t.Helper()
	limit := max(defaultTimeout, s.Timeout)
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	in := &Installation{t: t, ctx: ctx, open: s.Open, Config: provider.Config{
		Installation: NewID(),
		// The path is longer than a socket's may be.
		Dir:      filepath.Join(t.TempDir(), strings.Repeat("long ", 24)+"folder"),
		Place:    s.Place,
		Guest:    NewBuild(s.Guest),
		Progress: io.Discard,
		Getenv:   s.Getenv,
		Environ:  s.Environ,
	}}
	in = in.Reopen(func(*provider.Config) {})
	t.Cleanup(func() { in.uninstall(limit) })
	return in
}

// NewID returns an id for a box or an installation.
func NewID() string {
	id := make([]byte, 6)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// NewBuild returns a Config.Guest that gives the program a new hash, as if it were a new build.
func NewBuild(path string) func(string) (provider.Guest, error) {
	guest := provider.Guest{Path: path, Hash: NewID()}
	return func(string) (provider.Guest, error) { return guest, nil }
}

// Reopen returns the installation as a later process sees it, after change has edited its Config.
func (in *Installation) Reopen(change func(*provider.Config)) *Installation {
	in.t.Helper()
	later := *in
	change(&later.Config)
	var err error
	later.Provider, err = in.open(later.Config)
	must(in.t, "open", err)
	return &later
}

func (in *Installation) uninstall(limit time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	in = in.Reopen(func(c *provider.Config) { c.Guest = NewBuild("") })

	ids, err := in.List(ctx)
	must(in.t, "list", err)
	for _, id := range ids {
		must(in.t, "destroy", in.Destroy(ctx, id))
	}
	if snapshotter, ok := in.Provider.(provider.Snapshotter); ok {
		snapshots, err := snapshotter.Snapshots(ctx)
		must(in.t, "list snapshots", err)
		for _, snapshot := range snapshots {
			must(in.t, "delete a snapshot", snapshotter.DeleteSnapshot(ctx, snapshot))
		}
	}
	if sweeper, ok := in.Provider.(provider.Sweeper); ok {
		leftovers, err := sweeper.Leftovers(ctx)
		must(in.t, "list leftovers", err)
		for _, leftover := range leftovers {
			must(in.t, "sweep", sweeper.Sweep(ctx, leftover))
		}
	}
}

// Machine is a machine of an installation.
type Machine struct {
	ID string
	in *Installation
}

// New creates a machine from spec, under a new id.
func (in *Installation) New(spec provider.Spec) Machine {
	in.t.Helper()
	spec.ID = NewID()
	must(in.t, "create", in.Create(in.ctx, spec))
	return in.Machine(spec.ID)
}

// Machine names a machine, which need not exist.
func (in *Installation) Machine(id string) Machine { return Machine{ID: id, in: in} }

// Do calls one of the provider's methods on the machine, and requires the state that follows.
func (m Machine) Do(method func(context.Context, string) error, then provider.State) {
	m.in.t.Helper()
	must(m.in.t, "make the machine "+string(then), method(m.in.ctx, m.ID))
	m.Is(then)
}

// Is requires the machine to be in a state.
func (m Machine) Is(want provider.State) {
	m.in.t.Helper()
	got, err := m.in.State(m.in.ctx, m.ID)
	must(m.in.t, "ask for the state", err)
	if got != want {
		m.in.t.Fatalf("the machine is %s, want %s", got, want)
	}
}

// Link dials the guest.
func (m Machine) Link() *link.Link {
	m.in.t.Helper()
	// The stream has to outlive the context that it was dialled in.
	ctx, cancel := context.WithCancel(m.in.ctx)
	stream, err := m.in.Dial(ctx, m.ID)
	cancel()
	must(m.in.t, "dial", err)

	l, err := link.Open(m.in.ctx, stream)
	if diagnoser, ok := m.in.Provider.(provider.Diagnoser); ok && err != nil {
		log, logErr := diagnoser.BootLog(m.in.ctx, m.ID)
		m.in.t.Logf("boot log (error: %v):\n%s", logErr, log)
	}
	must(m.in.t, "open the link", err)
	m.in.t.Cleanup(func() { _ = l.Close() })
	return l
}

// Sh runs a bash script over a link of its own, stopping at the first command that fails.
// It returns the output without the final newline.
func (m Machine) Sh(script string) string {
	m.in.t.Helper()
	l := m.Link()
	defer l.Close()
	var output strings.Builder
	must(m.in.t, script, run(m.in.ctx, l, script, nil, &output))
	return strings.TrimSuffix(output.String(), "\n")
}

// Prints requires a script to print exactly want.
func (m Machine) Prints(script, want string) {
	m.in.t.Helper()
	if got := m.Sh(script); got != want {
		m.in.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

func run(ctx context.Context, l *link.Link, script string, stdin io.Reader, stdout io.Writer) error {
	client, err := l.Client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	var stderr strings.Builder
	code, err := client.Run(ctx, link.Command{Args: []string{"bash", "-ec", script}}, stdin, stdout, &stderr)
	if err == nil && code != 0 {
		err = fmt.Errorf("exit code %d: %s", code, stderr.String())
	}
	return err
}

func must(t testing.TB, doing string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", doing, err)
	}
}

// asAnotherUser is a change for Reopen that gives a different installation in the same place.
func asAnotherUser(t *testing.T) func(*provider.Config) {
	return func(c *provider.Config) {
		c.Installation = NewID()
		c.Dir = t.TempDir()
	}
}
