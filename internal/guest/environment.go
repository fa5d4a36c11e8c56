package guest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/pelletier/go-toml/v2"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const environmentFile = link.StateDir + "/environment.json"

// bootEnvironment is what the provider started this process with.
var bootEnvironment = os.Environ()

// environment keeps the variables that the host has set. They are applied to this process,
// so that all it starts inherits them.
type environment struct {
	mu  sync.Mutex
	set map[string]string
}

func loadEnvironment() (*environment, error) {
	e := &environment{set: map[string]string{}}
	if err := readJSON(environmentFile, &e.set); err != nil {
		return nil, err
	}
	return e, errors.Join(apply(map[string]string{
		"HOME":     link.Home,
		"USER":     link.User,
		"LOGNAME":  link.User,
		"SHELL":    "/bin/bash",
		"LANG":     cmp.Or(os.Getenv("LANG"), "C.UTF-8"),
		"PATH":     binDir + ":" + link.Home + "/.local/bin:" + cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin"),
		"AGENTBOX": "1",
	}), apply(e.set))
}

func (e *environment) update(changes map[string]string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.Copy(e.set, changes)
	data, err := json.Marshal(e.set)
	if err != nil {
		return err
	}
	return errors.Join(apply(changes), replaceFile(environmentFile, data))
}

func apply(variables map[string]string) (err error) {
	for name, value := range variables {
		if value == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	return err
}

func (d *daemon) configure(_ context.Context, _ link.None, stream io.ReadWriter) (none link.None, err error) {
	var configuration guestapi.Configuration
	if err := json.NewDecoder(stream).Decode(&configuration); err != nil {
		return none, err
	}
	for _, file := range configuration.Files {
		if err := writeHomeFile(file); err != nil {
			return none, fmt.Errorf("write ~/%s: %w", file.Path, err)
		}
	}
	return none, d.env.update(configuration.Env)
}

func writeHomeFile(file guestapi.File) error {
	path := filepath.Join(link.Home, file.Path)
	switch {
	case file.Executable:
		return errors.Join(replaceFile(path, file.Content), os.Chmod(path, 0o700))
	case !file.Merge:
		return replaceFile(path, file.Content)
	case filepath.Ext(path) == ".toml":
		return mergeTOML(path, file.Content)
	}
	existing, added := map[string]any{}, map[string]any{}
	if err := errors.Join(readJSON(path, &existing), decodeJSON(file.Content, &added)); err != nil {
		return err
	}
	merged, err := json.MarshalIndent(merge(existing, added), "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(path, append(merged, '\n'))
}

func mergeTOML(path string, content []byte) error {
	present, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	existing, added := map[string]any{}, map[string]any{}
	if err := errors.Join(toml.Unmarshal(bytes.TrimPrefix(present, []byte("\ufeff")), &existing), toml.Unmarshal(content, &added)); err != nil {
		return err
	}
	merged, err := toml.Marshal(merge(existing, added))
	if err != nil {
		return err
	}
	return replaceFile(path, merged)
}

// merge lays the keys of added over those of base, at every depth.
func merge(base, added map[string]any) map[string]any {
	for key, value := range added {
		inner, isObject := value.(map[string]any)
		if existing, wasObject := base[key].(map[string]any); isObject && wasObject {
			value = merge(existing, inner)
		}
		base[key] = value
	}
	return base
}

// readJSON leaves value alone if the file does not exist.
func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := decodeJSON(data, value); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func decodeJSON(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(value)
}

// replaceFile swaps in a new private file, so that no reader sees half of it.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}
