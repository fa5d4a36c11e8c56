package box

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/schema"
)

// startUnits starts the tasks and services of a new box, or says why it has none although its project has.
func (c *creation) startUnits(ctx context.Context, connection *Connection) {
	started, err := guestapi.Reload.Call(ctx, connection.Client, link.None{})
	if err == nil && len(started.Added) == 0 {
		err = supplyProjectFile(ctx, connection, c.CloneOf)
	}
	if err != nil {
		c.host.Notice("The box's tasks and services have not started: %v", err)
	}
}

// supplyProjectFile gives a box the agentbox.yaml that did not come with its workspace because git ignores it.
func supplyProjectFile(ctx context.Context, connection, cloneOf *Connection) error {
	onHost, err := schema.Load(connection.Box.Project)
	if err != nil || len(onHost.Tasks)+len(onHost.Services) == 0 {
		return err
	}
	if _, err := connection.Services().Definition(ctx); !errors.Is(err, ErrNoFile) {
		return err
	}
	content, err := ignoredProjectFile(ctx, connection.Box, cloneOf)
	if errors.Is(err, ErrNoFile) {
		file := text.Quote(filepath.Join(connection.Box.Project, schema.FileName))
		return fmt.Errorf("the branch or box that it started from has no %s\n"+
			"To use this checkout's, run `agentbox cp %s %s:.` and then `agentbox shell %[3]s -- agentbox-ctl reload`",
			schema.FileName, file, connection.Box.Name)
	} else if err != nil {
		return err
	}
	return connection.Files().PutProjectFile(ctx, content)
}

// ignoredProjectFile reads the agentbox.yaml of the box that is cloned, or else the host's if git ignores it.
func ignoredProjectFile(ctx context.Context, box store.Box, cloneOf *Connection) ([]byte, error) {
	if cloneOf != nil {
		return cloneOf.Services().Definition(ctx)
	}
	ignored, err := IgnoresProjectFile(ctx, box.Repos[0])
	if err != nil {
		return nil, err
	} else if !ignored {
		return nil, ErrNoFile
	}
	content, err := text.ReadInRoot(box.Project, schema.FileName, maxOutput)
	return []byte(content), err
}

// IgnoresProjectFile reports whether git ignores agentbox.yaml in a repository on the host.
func IgnoresProjectFile(ctx context.Context, top store.Repo) (bool, error) {
	return git.Repo{Dir: top.WorkTree, GitDir: top.GitDir}.Test(ctx, "check-ignore", "--quiet", schema.FileName)
}
