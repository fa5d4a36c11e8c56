package app

import (
	"context"

	"agentbox/app/box"
	"agentbox/teleport"
	"agentbox/wizard"
)

// draftProject guesses a project's agentbox.yaml. It tells the user what it left out, or that it found nothing.
func draftProject(ctx context.Context, host *box.Host, ui UI, project teleport.Project) ([]byte, error) {
	ignored := func(names []string) ([]string, error) { return project.Ignored(ctx, host.Store, names) }
	result, err := wizard.Draft(project.Root, ignored)
	notifyEach(ui, result.Notes)
	return result.YAML, err
}
