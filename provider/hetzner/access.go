package hetzner

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentbox/provider/internal/cloud"
)

const accessVersion = 1

// access is the stored way into one server. With it, a link needs neither the API nor the token.
type access struct {
	Version int `json:"version"`
	// Key is the private key that root accepts.
	Key     ed25519.PrivateKey `json:"key"`
	Address string             `json:"address,omitempty"`
	// HostKey is empty until the first login.
	HostKey []byte `json:"hostKey,omitempty"`
}

func (d *driver) accessPath(id string) string {
	return filepath.Join(d.config.Dir, "servers", url.PathEscape(id)+".json")
}

// newAccess returns the public key, as in authorized_keys.
func (d *driver) newAccess(id string) (string, error) {
	if _, err := os.Stat(d.accessPath(id)); err == nil {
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
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), d.keepAccess(id, access{Version: accessVersion, Key: private})
}

func (d *driver) keepAccess(id string, a access) error {
	return cloud.KeepSecret(d.accessPath(id), a)
}

func (d *driver) keptAccess(id string) (a access, err error) {
	data, err := os.ReadFile(d.accessPath(id))
	if err == nil {
		err = json.Unmarshal(data, &a)
	}
	switch {
	case err != nil:
		return a, fmt.Errorf("read the server's key: %w", err)
	case a.Version > accessVersion:
		return a, fmt.Errorf("%s was written by a newer agentbox", d.accessPath(id))
	case len(a.Key) != ed25519.PrivateKeySize:
		return a, fmt.Errorf("%s holds no key", d.accessPath(id))
	}
	return a, nil
}

func (d *driver) forgetAccess(id string) error {
	if err := os.Remove(d.accessPath(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
