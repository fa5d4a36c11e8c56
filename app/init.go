package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/ondisk"
	"agentbox/schema"
	"agentbox/teleport"
)

// Init runs the set-up wizard in a new box. With r.Yes it makes no box, and only writes the draft of agentbox.yaml.
func (a *App) Init(ctx context.Context, ui UI, r Request, replace bool) error {
	project, err := teleport.Locate(ctx, r.Dir)
	if err != nil {
		return err
	}
	file := filepath.Join(project.Root, schema.FileName)
	facts, _, err := readWizard(a.host, project.Root)
	if err != nil {
		return err
	}
	facts.hasFile = ondisk.Exists(file)
	resumable := facts.canResume() && facts.hasBox() && !r.Yes && ui.CanAsk()
	if facts.hasFile && !replace && !resumable {
		return fmt.Errorf("%s exists already: pass --force to replace it", file)
	}
	if r.Yes {
		draft, err := draftProject(ctx, a.host, ui, project)
		if err == nil {
			err = renameio.WriteFile(file, draft, 0o666, renameio.WithTempDir(project.Root))
		}
		if err == nil {
			notify(ui, "Wrote %s. It is a guess from the project's files: read it before you commit it.", file)
		}
		return err
	}
	if !ui.CanAsk() {
		return errors.New("there is no terminal for the wizard: pass -y to write its draft")
	}
	r.Checkpoint = cmp.Or(r.Checkpoint, box.NoCheckpoint)
	b := newBuilder(a.host, ui, r)
	b.forceWizard = true
	b.replacesFile = facts.hasFile && replace
	c, err := b.create(ctx)
	if errors.Is(err, errNothingToDo) {
		return nil
	} else if err != nil {
		return err
	}
	notify(ui, "Box %s is still there: `agentbox claude start %[1]s` starts an agent in it, and `agentbox destroy %[1]s` removes it.", c.Box.Name)
	return c.Close()
}

// InitLoop writes the starter files of a loop that the project of dir lacks. It changes no existing file.
func InitLoop(ctx context.Context, ui UI, dir string) error {
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return err
	}
	keys, err := schema.LoadLoop(project.Root)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(project.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	starters := []struct {
		name    string
		content []byte
	}{
		{name: keys.Ralph.PRDFile, content: queue.StarterPRD},
		{name: keys.Ralph.ProgressFile},
		{name: schema.FileName, content: queue.StarterKeys},
	}
	for _, starter := range starters {
		if _, err := root.Lstat(starter.name); !errors.Is(err, fs.ErrNotExist) {
			notify(ui, "Kept %s.", starter.name)
			if starter.name == schema.FileName && len(keys.Ralph.QualityChecks) == 0 {
				notify(ui, "To have each task checked, add to it:\n\n%s", starter.content)
			}
			continue
		}
		if err := root.MkdirAll(filepath.Dir(starter.name), 0o777); err != nil {
			return err
		}
		if err := root.WriteFile(starter.name, starter.content, 0o666); err != nil {
			return err
		}
		notify(ui, "Wrote %s.", starter.name)
	}
	notify(ui, "Put your tasks in %s and your checks in %s, then run `agentbox ralph`.", keys.Ralph.PRDFile, schema.FileName)
	return nil
}
