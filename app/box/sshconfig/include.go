package sshconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"agentbox/internal/ondisk"
)

// includePath quotes a path for ssh_config, and then for the glob that Include applies to it.
var includePath = strings.NewReplacer(`\`, `\\\\`, `"`, `\"`, `*`, `\\*`, `?`, `\\?`, `[`, `\\[`)

// Include is the line by which the user's SSH config reads agentbox's own file of Host blocks.
type Include struct {
	// Config is the user's file.
	Config string
	Line   string
}

// Present reports whether the line is above every Host and Match, the only place where it applies to all hosts.
func (i Include) Present() (bool, error) {
	config, err := i.read()
	for line := range strings.Lines(config) {
		if normalize(line) == normalize(i.Line) {
			return true, nil
		}
		if startsBlock(line) {
			break
		}
	}
	return false, err
}

// normalize drops a line's quotes and its extra spaces.
func normalize(line string) string {
	return strings.ReplaceAll(strings.Join(strings.Fields(line), " "), `"`, "")
}

// startsBlock reports whether a line is a Host or a Match line.
func startsBlock(line string) bool {
	keyword, _, _ := strings.Cut(strings.ReplaceAll(normalize(line), "=", " "), " ")
	return strings.EqualFold(keyword, "Host") || strings.EqualFold(keyword, "Match")
}

// Add puts the line first. The file keeps its mode, and stays a link if it is one.
func (i Include) Add() error {
	config, err := i.read()
	if err != nil {
		return err
	}
	config = i.Line + "\n\n" + config
	if _, err = os.Lstat(i.Config); err == nil {
		err = ondisk.Rewrite(i.Config, []byte(config))
	} else {
		err = ondisk.Replace(i.Config, strings.NewReader(config), 0o600)
	}
	if err != nil {
		return fmt.Errorf("change %s: %w\nPut this line at its top yourself: %s", i.Config, err, i.Line)
	}
	return nil
}

func (i Include) read() (string, error) {
	config, err := os.ReadFile(i.Config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read your SSH config: %w", err)
	}
	return string(config), nil
}
