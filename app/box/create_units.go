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
		err = c.supplyProjectFile(ctx, connection)
	}
	if err != nil {
		c.host.Notice("The box's tasks and services have not started: %v", err)
	}
}

// supplyProjectFile gives a box the agentbox.yaml that did not come with its workspace because git ignores it.
func (c *creation) supplyProjectFile(ctx context.Context, connection *Connection) error {
	onHost, err := schema.Load(c.box.Project)
	if err != nil || len(onHost.Tasks)+len(onHost.Services) == 0 {
		return err
	}
	if _, err := connection.Services().Definition(ctx); !errors.Is(err, ErrNoFile) {
		return err
	}
	content, err := c.ignoredProjectFile(ctx)
	if errors.Is(err, ErrNoFile) {
		file := text.Quote(filepath.Join(c.box.Project, schema.FileName))
		return fmt.Errorf("the branch or box that it started from has no %s\n"+
			"To use this checkout's, run `agentbox cp %s %s:.` and then `agentbox shell %[3]s -- agentbox-ctl reload`",
			schema.FileName, file, c.box.Name)
	} else if err != nil {
		return err
	}
	if err := connection.Files().PutProjectFile(ctx, content); err != nil {
		return err
	}
	return connection.Services().markCopied(ctx, []string{schema.FileName}, "")
}

// ignoredProjectFile reads the agentbox.yaml of the box that is cloned, or else the host's if git ignores it.
func (c *creation) ignoredProjectFile(ctx context.Context) ([]byte, error) {
	if c.CloneOf != nil {
		return c.CloneOf.Services().Definition(ctx)
	}
	ignored, err := IgnoresProjectFile(ctx, c.source.Repos()[0])
	if err != nil {
		return nil, err
	} else if !ignored {
		return nil, ErrNoFile
	}
	content, err := text.ReadInRoot(c.box.Project, schema.FileName, maxOutput)
	return []byte(content), err
}

// IgnoresProjectFile reports whether git ignores agentbox.yaml in a repository on the host.
func IgnoresProjectFile(ctx context.Context, top store.Repo) (bool, error) {
	return git.Repo{Dir: top.WorkTree, GitDir: top.GitDir}.Test(ctx, "check-ignore", "--quiet", schema.FileName)
}
