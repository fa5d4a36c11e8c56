package guest

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"sync"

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
