package rig

import (
	"os"
	"path/filepath"
)

// SDKs returns the node_modules folder that holds the cloud vendors' own SDKs. A CommonJS script finds them
// with that as its NODE_PATH, and a module with a link to it in its own folder.
func SDKs(t T) string {
	t.Helper()
	Need(t, "node")
	dir := filepath.Join(cacheDir(), "sdks")
	if _, err := os.Stat(filepath.Join(dir, "installed")); err != nil {
		Lacking(t, "the vendors' SDKs are not in %s: run scripts/setup-sdks", dir)
	}
	return filepath.Join(dir, "node_modules")
}

// CloudInit returns the folder into which Debian's cloud-init package is unpacked.
func CloudInit(t T) string {
	t.Helper()
	dir := filepath.Join(cacheDir(), "cloud-init")
	if _, err := os.Stat(filepath.Join(dir, "ready")); err != nil {
		Lacking(t, "cloud-init is not in %s: run scripts/setup-cloud-init", dir)
	}
	return dir
}
