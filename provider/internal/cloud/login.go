package cloud

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/provider"
	"agentbox/provider/internal/statefile"
)

// loginFile is the stored form of a login.
type loginFile struct {
	Version int               `json:"version"`
	Values  map[string]string `json:"values"`
}

const loginVersion = 1

// LoginPath is the file that stores a provider's login.
func LoginPath(config provider.Config) string { return filepath.Join(config.Dir, "login.json") }

// SaveLogin stores a login where only the user can read it.
func SaveLogin(config provider.Config, values map[string]string) error {
	return statefile.Write(LoginPath(config), loginFile{Version: loginVersion, Values: values})
}

// ReadLogin returns what SaveLogin stored, or nil.
func ReadLogin(config provider.Config) (map[string]string, error) {
	var login loginFile
	err := statefile.Read(LoginPath(config), loginVersion, &login)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return login.Values, err
}

// Getenv reads one of the user's variables.
func Getenv(config provider.Config, name string) string {
	if config.Getenv == nil {
		return os.Getenv(name)
	}
	return config.Getenv(name)
}
