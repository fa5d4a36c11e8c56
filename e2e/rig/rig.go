// Package rig sets up tests that run real programs: agentbox itself, a Docker engine,
// bubblewrap, git servers and the coding agents.
//
// Tests that need set-up have the build tag e2e. One whose set-up is missing is skipped with the reason.
// Under "make test", which does the set-up, it fails instead.
//
// The rig imports nothing of the product, so any package's tests may use it.
package rig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// T is the part of testing.TB that the rig uses. The demo and the benchmarks bring their own.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// launch is what the process started with, before any test changed it. Only the Go tool sees all of it.
var launch = struct {
	env                 []string
	path, engine, cache string
	// worlds is the folder that holds each test's world.
	worlds string
	strict bool
}{
	env:    os.Environ(),
	path:   os.Getenv("PATH"),
	engine: os.Getenv("DOCKER_HOST"),
	cache:  os.Getenv("AGENTBOX_RIG_DIR"),
	worlds: cmp.Or(os.Getenv("AGENTBOX_RIG_WORLDS"), "/var/tmp"),
	strict: os.Getenv("AGENTBOX_RIG_STRICT") != "",
}

// cacheDir holds what outlasts a run. It is outside HOME because the boxes of root run as another
// user, who must be able to read it. scripts/lib.sh names the same folder.
func cacheDir() string {
	switch {
	case launch.cache != "":
		return launch.cache
	case os.Getuid() == 0:
		return "/var/tmp/agentbox-rig"
	default:
		return fmt.Sprintf("/var/tmp/agentbox-rig-%d", os.Getuid())
	}
}

// Lacking ends a test whose set-up is missing: with a skip, or with a failure under "make test".
func Lacking(t T, format string, args ...any) {
	t.Helper()
	reason := fmt.Sprintf(format, args...)
	if launch.strict {
		t.Fatalf("set-up is lacking: %s", reason)
	}
	t.Skipf("%s (make test sets everything up)", reason)
}

// Need requires programs to be on the PATH.
func Need(t T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Lacking(t, "%s is not installed", program)
		}
	}
}

// Agents returns the folder that holds the real claude, codex and opencode, to put on a PATH.
func Agents(t T) string {
	t.Helper()
	Need(t, "node")
	dir := filepath.Join(cacheDir(), "agents", "node_modules", ".bin")
	for _, agent := range []string{"claude", "codex", "opencode"} {
		if _, err := os.Stat(filepath.Join(dir, agent)); err != nil {
			Lacking(t, "%s is not installed in %s", agent, dir)
		}
	}
	return dir
}

// Bubblewrap requires a bubblewrap that can make namespaces. Other systems than Linux always skip.
func Bubblewrap(t T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skipf("bubblewrap needs Linux")
	}
	Need(t, "bwrap")
	if err := bubblewrapWorks(); err != nil {
		Lacking(t, "bubblewrap cannot make a sandbox: %v", err)
	}
}

var bubblewrapWorks = sync.OnceValue(func() error {
	_, err := probe("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true")
	return err
})

// Docker returns the DOCKER_HOST of an engine that has the default image. It uses only an engine
// that DOCKER_HOST names, so that a plain "go test" never touches one unasked.
func Docker(t T) string {
	t.Helper()
	if launch.engine == "" {
		Lacking(t, "DOCKER_HOST names no engine")
	}
	Need(t, "docker")
	images, err := engineImages()
	if err != nil {
		Lacking(t, "the engine at %s does not answer: %v", launch.engine, err)
	}
	if !slices.Contains(strings.Fields(images), DefaultImage(t)) {
		Lacking(t, "the engine at %s lacks the default image", launch.engine)
	}
	return launch.engine
}

var engineImages = sync.OnceValues(func() (string, error) {
	return probe("docker", "--host", launch.engine, "image", "ls", "--format", "{{.Repository}}:{{.Tag}}")
})

// DefaultImage returns the tag that the docker provider gives its image.
func DefaultImage(t T) string {
	t.Helper()
	dockerfile, err := os.ReadFile(filepath.Join(Root(t), "provider", "docker", "Dockerfile"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return fmt.Sprintf("agentbox/box:%.6x", sha256.Sum256(dockerfile))
}

// probe returns the output of a quick command that is given none of the user's settings.
func probe(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + launch.path, "HOME=/nonexistent"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(string(out)))
	}
	return string(out), nil
}
