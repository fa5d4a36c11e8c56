package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/app/queue"
	"agentbox/schema"
)

// initRalph writes those of a loop's files that the project lacks, and changes none that it has.
func (a *console) initRalph(project string) error {
	keys, err := schema.LoadLoop(project)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(project)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, starter := range []struct {
		name    string
		content []byte
	}{{name: keys.Ralph.PRDFile, content: queue.StarterPRD}, {name: keys.Ralph.ProgressFile, content: nil}, {name: schema.FileName, content: queue.StarterKeys}} {
		if _, err := root.Lstat(starter.name); !errors.Is(err, fs.ErrNotExist) {
			a.say("Kept %s.", starter.name)
			if starter.name == schema.FileName && len(keys.Ralph.QualityChecks) == 0 {
				a.say("To have each task checked, add to it:\n\n%s", starter.content)
			}
			continue
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(starter.name), 0o777), root.WriteFile(starter.name, starter.content, 0o666)); err != nil {
			return err
		}
		a.say("Wrote %s.", starter.name)
	}
	a.say("Put your tasks in %s and your checks in %s, then run `agentbox ralph`.", keys.Ralph.PRDFile, schema.FileName)
	return nil
}
