// Package wizard drafts a project's agentbox.yaml from its files. Package app asks the wizard's questions.
package wizard

import _ "embed"

// Prompt asks an agent to finish the draft.
//
//go:embed prompt.md
var Prompt string
