package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// remove deletes the world. It tries every step whatever failed before, and reports each failure.
func (w *World) remove() {
	var err error
	if _, statErr := os.Stat(w.stateDir()); statErr == nil && w.binary != "" {
		err = errors.Join(destroyBoxes(w), stopRelay(w), removeEngineObjects(w))
	}
	if err = errors.Join(err, removeAll(w.Root.Path)); err != nil {
		w.t.Errorf("clean up %s: %v", w.Root.Path, err)
	}
}

func (w *World) stateDir() string {
	if dir := w.env["AGENTBOX_HOME"]; dir != "" {
		return dir
	}
	return w.Home.Join(".agentbox")
}

// output runs a command for the clean-up, which must not end at the first failure.
func (w *World) output(program string, args ...string) (string, error) {
	result, err := w.Root.try(program, args...)
	if err == nil && result.Code != 0 {
		err = errors.New(result.String())
	}
	return result.Stdout, err
}

func destroyBoxes(w *World) error {
	listed, err := w.output(w.binary, "ls", "-g", "--json")
	if err != nil {
		return err
	}
	var boxes []Status
	if err := json.Unmarshal([]byte(listed), &boxes); err != nil {
		return fmt.Errorf("read the list of boxes: %w", err)
	}
	for _, box := range boxes {
		_, failure := w.output(w.binary, "destroy", box.ID, "-y", "--discard")
		err = errors.Join(err, failure)
	}
	return err
}

func stopRelay(w *World) error {
	_, err := w.output(w.binary, "relay", "stop")
	return err
}

// Leftovers lists the engine's objects of one kind ("container", "volume" or "image") that carry
// the label of this world's installation.
func (w *World) Leftovers(kind string) []string {
	w.t.Helper()
	found, err := w.leftovers(kind)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return found
}

func (w *World) leftovers(kind string) ([]string, error) {
	if launch.engine == "" || w.env["DOCKER_HOST"] != launch.engine {
		return nil, nil
	}
	id, err := os.ReadFile(filepath.Join(w.stateDir(), "installation"))
	if errors.Is(err, fs.ErrNotExist) { // agentbox never came as far as a provider
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("identify the installation: %w", err)
	}
	args := []string{kind, "ls", "--quiet", "--filter", "label=agentbox.installation=" + strings.TrimSpace(string(id))}
	if kind == "container" {
		args = append(args, "--all")
	}
	listed, err := w.output("docker", args...)
	return strings.Fields(listed), err
}

func removeEngineObjects(w *World) error {
	for _, kind := range []string{"container", "volume", "image"} {
		found, err := w.leftovers(kind)
		if err == nil && len(found) > 0 {
			_, err = w.output("docker", append([]string{kind, "rm", "--force"}, found...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeAll also removes folders that a test or a tool made read-only.
func removeAll(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o700)
		}
		return err
	})
	return errors.Join(err, os.RemoveAll(root))
}
