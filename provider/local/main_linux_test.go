//go:build e2e

package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// These variables direct a second run of the test program.
const (
	// guestVariable names a guest, for a user who cannot build one.
	guestVariable = "LOCAL_TEST_GUEST"
	// createVariable names a machine's folder. The program only creates that machine, and exits.
	createVariable = "LOCAL_TEST_CREATE"
)

func TestMain(m *testing.M) {
	folder := os.Getenv(createVariable)
	if folder == "" {
		os.Exit(m.Run())
	}
	p, err := Open(provider.Config{Dir: filepath.Dir(folder), Guest: providertest.NewBuild(os.Getenv(guestVariable)), Progress: os.Stderr})
	if err == nil {
		err = p.Create(context.Background(), provider.Spec{ID: filepath.Base(folder)})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func subject(t testing.TB) providertest.Subject {
	rig.Bubblewrap(t)
	guest := os.Getenv(guestVariable)
	if guest == "" {
		guest = rig.Guest(t)
	}
	return providertest.Subject{Open: Open, Guest: guest}
}

func TestConformance(t *testing.T) { providertest.Run(t, subject(t)) }

func BenchmarkMachine(b *testing.B) { providertest.Benchmark(b, subject(b)) }

// TestAsOrdinaryUser runs every test again, since root starts machines in another way than others do.
func TestAsOrdinaryUser(t *testing.T) {
	if !startedByRoot() {
		t.Skip("the other tests already run as an ordinary user")
	}
	const user = unprivilegedID + 1
	home, err := os.MkdirTemp("/tmp", "agentbox-user-")
	want.OK(t, err)
	t.Cleanup(func() { want.OK(t, os.RemoveAll(home)) })
	want.OK(t, os.Chown(home, user, user))
	want.OK(t, exec.Command("install", subject(t).Guest, home+"/agentbox").Run())
	want.OK(t, exec.Command("install", os.Args[0], home+"/tests").Run())

	tests := exec.CommandContext(t.Context(), home+"/tests")
	tests.Dir = home
	tests.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home, "TMPDIR=" + home,
		guestVariable + "=" + home + "/agentbox", "AGENTBOX_RIG_STRICT=1"}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if output, err := tests.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
