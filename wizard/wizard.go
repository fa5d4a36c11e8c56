// Package wizard drafts a project's agentbox.yaml from its files, and has the prompts for the agent that finishes it.
// Package app asks the wizard's questions.
package wizard

import (
	_ "embed"
	"strings"

	"agentbox/internal/text"
)

// Prompt asks an agent to finish the draft.
//
//go:embed prompt.md
var Prompt string

// maxProblem is how much of a problem the agent is sent. It can read the logs itself.
const maxProblem = 8 << 10

// FollowUp asks the agent to fix what the wizard's check has found.
func FollowUp(problem string) string {
	if len(problem) > maxProblem {
		problem = strings.ToValidUTF8(problem[:maxProblem], "") + "…"
	}
	return "The set-up does not work yet. Fix agentbox.yaml, and prove it again. This is what the wizard found:\n\n" + text.Block(problem) + "\n"
}

// WithPrompt puts Prompt before a message, for an agent that may not have had it.
func WithPrompt(message string) string {
	if message == "" || message == Prompt {
		return Prompt
	}
	return Prompt + "\n" + message
}

var (
	code = text.LazyRegexp("(?s)```.*?```|`[^`\n]*`")
	// A question mark inside a word belongs to a URL or the like.
	questionMark = text.LazyRegexp(`\?($|[\s*_"')\]])|[？؟]`)
)

// HasQuestion reports whether an agent's message asks the user something.
func HasQuestion(message string) bool {
	return questionMark().MatchString(code().ReplaceAllString(message, "code"))
}
