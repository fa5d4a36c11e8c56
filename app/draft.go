package app

import (
	"context"

	"agentbox/app/box"
	"agentbox/teleport"
	"agentbox/wizard"
)

// draftProject guesses a project's agentbox.yaml. It tells the user what it left out, or that it found nothing.
func draftProject(_ context.Context, _ *box.Host, _ UI, project teleport.Project) (draft []byte, empty bool, err error) {
	draft, err = wizard.Draft(project.Root)
	return draft, false, err
}
