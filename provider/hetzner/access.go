package hetzner

import (
	"crypto/ed25519"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentbox/provider/internal/statefile"
)

const accessVersion = 1

// access holds the SSH credentials of one server. With them, a link needs neither the API nor the token.
type access struct {
	Version int `json:"version"`
	// Key is the private key that root accepts.
	Key     ed25519.PrivateKey `json:"key"`
	Address string             `json:"address,omitempty"`
	// HostKey is empty until the first login.
	HostKey []byte `json:"hostKey,omitempty"`
}

// accessStore is a folder with a file of access for each server.
type accessStore struct{ dir string }

func (s accessStore) path(id string) string {
	return filepath.Join(s.dir, url.PathEscape(id)+".json")
}

// create generates and stores a key pair. It returns the public key, in the form of authorized_keys.
func (s accessStore) create(id string) (string, error) {
	if _, err := os.Stat(s.path(id)); err == nil {
		return "", fmt.Errorf("there is already a machine %s", id)
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), s.write(id, access{Version: accessVersion, Key: private})
}

func (s accessStore) write(id string, a access) error { return statefile.Write(s.path(id), a) }

func (s accessStore) read(id string) (a access, err error) {
	if err := statefile.Read(s.path(id), accessVersion, &a); err != nil {
		return a, fmt.Errorf("read the server's key: %w", err)
	}
	if len(a.Key) != ed25519.PrivateKeySize {
		return a, fmt.Errorf("%s holds no key", s.path(id))
	}
	return a, nil
}

func (s accessStore) remove(id string) error { return os.RemoveAll(s.path(id)) }
