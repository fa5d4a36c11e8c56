package local

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

// openBare returns a provider for tests in which no machine gets to run.
func openBare(t *testing.T) provider.Provider {
	guest := filepath.Join(t.TempDir(), "guest")
	write(t, guest, "")
	p, err := Open(provider.Config{Dir: t.TempDir(), Guest: providertest.NewBuild(guest), Progress: io.Discard})
	want.OK(t, err)
	return p
}

func write(t *testing.T, path, content string) {
	t.Helper()
	want.OK(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)))
}

func TestRefusesUnsupportedSpecs(t *testing.T) {
	for expected, spec := range map[string]provider.Spec{
		"--image":    {Image: "debian"},
		"--memory":   {MemoryMiB: 512},
		"--docker":   {Engine: true},
		"--cpus":     {CPUs: 1},
		"/workspace": {Shares: []provider.Share{{Host: t.TempDir(), Box: "/mnt/../workspace/share"}}},
	} {
		spec.ID = "id"
		if err := openBare(t).Create(t.Context(), spec); !errors.Is(err, provider.ErrUnsupported) || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, want one that refuses %s", err, expected)
		}
	}
}

func TestRefusesIDsOutsideItsFolder(t *testing.T) {
	for _, id := range []string{"", ".", "..", ".guests", "a/.."} {
		if openBare(t).Destroy(t.Context(), id) == nil {
			t.Errorf("destroying %q succeeded", id)
		}
	}
}
