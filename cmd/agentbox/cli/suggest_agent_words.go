package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/app/box"
	"agentbox/app/box/providers"
	"agentbox/internal/agent"
)

// wordSorter sorts the words of a line into agentbox's and the agent's.
type wordSorter struct {
	line   line
	agent  agent.Agent
	syntax agentSyntax
	// rest holds the words that are not sorted yet.
	rest        []string
	own, theirs []string
	notes       []string
	hasBox      bool
}

// take removes the next word.
func (s *wordSorter) take() string {
	word := s.rest[0]
	s.rest = s.rest[1:]
	return word
}

// nextValue returns the next word if it is no flag, without taking it.
func (s *wordSorter) nextValue() string {
	if len(s.rest) == 0 || !isPositional(s.rest[0]) {
		return ""
	}
	return s.rest[0]
}

func (s *wordSorter) sortNext(k known) {
	word := s.take()
	value := s.nextValue()
	makesBox := s.line.is(s.agent.Name)
	isResume := word == "--resume" || slices.Contains(s.syntax.resume, word) && (!isPositional(word) || len(s.theirs) == 0)
	isWorktree := word == "--worktree" || word == "-w" && s.syntax.hasWorktreeFlag && isWorktreeName(value)
	switch {
	case word == "-p" && (!makesBox || !providers.Exists(value)), word == "--print":
		s.sortPrint(word, value, makesBox)
	case word == "-c" && s.syntax.hasConfigFlag && strings.Contains(value, "="), isImageFile(value) && !isPositional(word):
		s.theirs = append(s.theirs, word, s.take())
	case isResume && makesBox:
		s.sortResume(value)
	case word == "--dangerously-skip-permissions", slices.Contains(s.syntax.defaults, word):
		s.notes = append(s.notes, "A box skips the agent's permission prompts by default.")
	case isWorktree && makesBox:
		s.notes = append(s.notes, "A box is a separate copy already, on a branch of its own.")
		if box.CheckName(value) == nil && s.syntax.hasWorktreeFlag {
			s.own = append(s.own, "--name", s.take())
		}
	case word == "--prompt" && s.agent.PromptFlag == "":
	case !isPositional(word):
		s.sortFlag(word)
	case !makesBox && !s.hasBox && len(s.theirs) == 0 && k.box(word) != "":
		s.hasBox = true
		s.own = append(s.own, k.box(word))
	case makesBox && len(s.theirs) == 0 && isPath(word) && isFolder(word):
		s.own = append(s.own, "--workspace", word)
	default:
		s.theirs = append(s.theirs, word)
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// sortPrint sorts --print, or a -p that names no provider. Both ask Claude Code for one answer.
func (s *wordSorter) sortPrint(word, value string, makesBox bool) {
	if nearest := nearestProvider(value); word == "-p" && makesBox && nearest != "" {
		s.take()
		s.own = append(s.own, word, nearest)
		s.notes = append(s.notes, fmt.Sprintf("For one answer from %s, write `-- %s PROMPT`.", s.agent.Title, s.syntax.oneAnswer))
		return
	}
	if word == "-p" && makesBox {
		s.notes = append(s.notes, providerNote)
	}
	isProfile := s.syntax.hasProfileFlag && word == "-p" && value != "" && !strings.Contains(value, " ")
	switch {
	case isProfile:
		s.theirs = append(s.theirs, word, s.take())
		s.notes = append(s.notes, fmt.Sprintf("To %s it is a profile, and `-- %s PROMPT` gives one answer.", s.agent.Title, s.syntax.oneAnswer))
	case s.syntax.commands == nil:
		s.theirs = append(s.theirs, word)
	case !slices.Contains(s.theirs, s.syntax.oneAnswer):
		s.theirs = slices.Insert(s.theirs, 0, s.syntax.oneAnswer)
	}
}

// sortResume has agentbox copy the conversation, since the agent would look for it in the new box.
func (s *wordSorter) sortResume(id string) {
	s.rest = slices.DeleteFunc(slices.Clone(s.rest), func(word string) bool { return word == "--last" })
	if id != "" && !strings.Contains(id, " ") {
		s.own = append(s.own, "--resume", s.take())
		return
	}
	s.own = append(s.own, "--continue")
	s.notes = append(s.notes, "--continue takes the latest conversation. `agentbox fork --agent "+s.agent.Name+"` lets you pick one.")
}

// sortFlag gives the agent every flag that is not agentbox's, or one mistake away from that.
func (s *wordSorter) sortFlag(word string) {
	flag, takesNext := s.line.flagIn(word)
	isAgentsToo := word == "-v" || word == "--debug" || word == "-f" || word == "-a"
	if flag == nil && !isAgentsToo {
		word = cmp.Or(intendedFlag(s.line, word, 1), word)
		flag, takesNext = s.line.flagIn(word)
	}
	if flag == nil {
		s.theirs = append(s.theirs, word)
		return
	}
	s.own = append(s.own, word)
	if takesNext && len(s.rest) > 0 {
		s.own = append(s.own, s.take())
	}
}

// agentsArguments joins a prompt that was typed without quotes, and gives it the agent's flag for a prompt.
func (s *wordSorter) agentsArguments() []string {
	hasFlag := slices.ContainsFunc(s.theirs, func(word string) bool { return !isPositional(word) })
	switch {
	case len(s.theirs) == 0:
		return nil
	case !hasFlag && !slices.Contains(s.syntax.commands, s.theirs[0]):
		return append(strings.Fields(s.agent.PromptFlag), strings.Join(s.theirs, " "))
	}
	return s.theirs
}
