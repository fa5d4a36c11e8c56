//go:build e2e

package e2e

import (
	"errors"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentbox/e2e/rig"
)

// TestScripts runs the scripts in testdata on each provider.
func TestScripts(t *testing.T) {
	t.Parallel()
	for _, provider := range rig.Providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			runScripts(t, "testdata", func(t rig.T) *rig.World { return rig.NewWorldOn(t, provider) })
		})
	}
}

// TestScriptsOfWork runs the scripts that copy work to the host, which is the same on every provider.
func TestScriptsOfWork(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/work", func(t rig.T) *rig.World { return rig.NewWorldOn(t, "local") })
}

// TestScriptsWithoutBoxes runs the scripts that never get as far as a box, on a machine with no engine.
func TestScriptsWithoutBoxes(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/boxless", rig.NewWorld)
}

// runScripts starts each script in a world of its own, in a small project named app.
func runScripts(t *testing.T, dir string, newWorld func(rig.T) *rig.World) {
	t.Helper()
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			w := newWorld(env.T().(rig.T))
			w.Install(w.Binary())
			env.Cd = w.Project("app").Path
			env.Vars = append(w.Environ(), "WORK="+env.WorkDir, "PROVIDER="+w.Provider)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"agentbox": program("agentbox"),
			"git":      program("git"),
			"exits":    exits,
		},
	})
}

// program lets a script name a program without "exec", for when it must succeed.
func program(name string) func(*testscript.TestScript, bool, []string) {
	return func(script *testscript.TestScript, negated bool, args []string) {
		exits(script, negated, append([]string{"0", name}, args...))
	}
}

// exits is the command "exits CODE PROGRAM ARGS...".
func exits(script *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		script.Fatalf("say how it must fail: exits CODE PROGRAM ARGS...")
	}
	code := 0
	err := script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
		err = nil
	}
	script.Check(err)
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("%s exited %d, want %s", strings.Join(args[1:], " "), code, args[0])
	}
}
