package kubernetes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

// scripted is a cluster whose kubectl is a script, and that finds no guest for any architecture.
func scripted(t *testing.T, script string) *cluster {
	dir := t.TempDir()
	want.OK(t, os.WriteFile(filepath.Join(dir, "kubectl"), []byte("#!/bin/sh\n"+script), 0o755))
	config := provider.Config{
		Environ: func() []string { return []string{"PATH=" + dir, "HOME=" + dir} },
		Guest:   func(arch string) (provider.Guest, error) { return provider.Guest{}, errors.New("no guest for " + arch) },
	}
	return &cluster{config: config, kubectl: kubectl{config: config}}
}

func TestUploadToASilentPodTimesOut(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	want.Says(t, scripted(t, "read -r _").uploadGuest(ctx, "id", time.Millisecond), "reach the pod agentbox-id", "did not end within 1ms")
}

func TestAnUnknownArchitectureIsNamed(t *testing.T) {
	want.Says(t, scripted(t, "echo s390x").uploadGuest(t.Context(), "id", time.Minute), "no guest for s390x")
}
