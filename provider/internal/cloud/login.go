package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/provider"
)

// loginFile is the stored form of a login.
type loginFile struct {
	Version int               `json:"version"`
	Values  map[string]string `json:"values"`
}

const loginVersion = 1

// LoginPath is where a provider's login is kept.
func LoginPath(config provider.Config) string { return filepath.Join(config.Dir, "login.json") }

// KeepLogin stores a login where only the user can read it.
func KeepLogin(config provider.Config, values map[string]string) error {
	return KeepSecret(LoginPath(config), loginFile{Version: loginVersion, Values: values})
}

// KeepSecret replaces a file, at one stroke, with JSON that only the user can read.
func KeepSecret(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// renameio.WriteFile would keep the mode of an existing file.
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return errors.Join(err, file.Cleanup())
}

// KeptLogin returns what KeepLogin stored, or nil.
func KeptLogin(config provider.Config) (map[string]string, error) {
	data, err := os.ReadFile(LoginPath(config))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var login loginFile
	if err == nil {
		err = json.Unmarshal(data, &login)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", LoginPath(config), err)
	}
	if login.Version > loginVersion {
		return nil, fmt.Errorf("%s was written by a newer agentbox", LoginPath(config))
	}
	return login.Values, nil
}

// Getenv reads one of the user's variables.
func Getenv(config provider.Config, name string) string {
	if config.Getenv == nil {
		return os.Getenv(name)
	}
	return config.Getenv(name)
}
