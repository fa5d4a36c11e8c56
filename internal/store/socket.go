package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// maxSocketPath is the limit of macOS, which is the lowest, without the final NUL.
const maxSocketPath = 103

// RelayLog is the file that the relay writes its warnings to.
func (s Store) RelayLog() string { return s.Path("relay.log") }

// RelaySocket is where the relay listens, in a folder that no other user can enter or has prepared.
// The folder need not exist yet.
func (s Store) RelaySocket() (string, error) {
	socket := s.Path("run", "relay.sock")
	if len(socket) <= maxSocketPath {
		return socket, nil
	}
	name := sha256.Sum256([]byte(s.home))
	dir := fmt.Sprintf("/tmp/agentbox-%d", os.Getuid())
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", fmt.Errorf("%s is not your private folder: remove it, or set AGENTBOX_HOME to a shorter path", dir)
	}
	return filepath.Join(dir, fmt.Sprintf("%x.sock", name[:8])), nil
}
