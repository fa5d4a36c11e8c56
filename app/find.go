package app

import (
	"context"
	"os"
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// Find returns the box that a reference stands for: an index in the project's list, a name, or the start of an id.
// An empty reference is the project's only box.
func (a *App) Find(reference string) (store.Box, error) {
	return a.Boxes.Find(workingDir(), reference)
}

// FindAll returns each box once. It fails if any reference finds no box.
func (a *App) FindAll(references []string) (boxes []store.Box, _ error) {
	for _, reference := range references {
		b, err := a.Find(reference)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(boxes, func(other store.Box) bool { return other.ID == b.ID }) {
			boxes = append(boxes, b)
		}
	}
	return boxes, nil
}

// Connect calls use with a connection to a box. It starts the box if it is paused or stopped.
func (a *App) Connect(ctx context.Context, b store.Box, use func(*box.Connection) error) error {
	c, err := a.host.Connect(ctx, b)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

// workingDir is empty if the folder has been removed. An empty path is in no project.
func workingDir() string {
	dir, _ := os.Getwd()
	return dir
}
