package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// hookSecret says why a hook or a status line may hold a secret, or returns "".
func (s *Setup) hookSecret(value any) string {
	hook := asObject(value)
	address, _ := hook["url"].(string)
	switch {
	case hook == nil:
		return "it is not in the form that the agent expects"
	case hasValues(hook["headers"]), hasValues(hook["env"]), urlHasValues(address):
		return "its headers, env or URL may hold a secret"
	case commandHasSecret(s.Scanner, hook):
		return holdsSecret
	case literalSecret().MatchString(commandLine(hook)):
		return "a value in its command is meant for a secret"
	}
	return ""
}

// portableHooks returns the user's hooks that can go into a box, with the project's path there.
func (s *Setup) portableHooks(owner string, events object) object {
	movePaths(s.Host, events)
	return s.filterHooks(owner, events, func(hook any) string { return cmp.Or(s.hostDependency(hook), s.hookSecret(hook)) })
}

// blockingEvents are those at which a hook can stop the agent from doing something.
var blockingEvents = []string{"PreToolUse", "PermissionRequest", "UserPromptSubmit"}

// filterHooks filters a table of events, each with groups of hooks, as Claude Code and Codex both write it.
// It drops the hooks that whyNot gives a reason for, and the groups and events that are left with none.
func (s *Setup) filterHooks(owner string, events object, whyNot func(hook any) string) object {
	kept := object{}
	for _, event := range slices.Sorted(maps.Keys(events)) {
		number := 0
		for _, value := range asList(events[event]) {
			group := maps.Clone(asObject(value))
			hooks := asList(group["hooks"])
			delete(group, "hooks")
			groupHasSecret := len(hooks) > 0 && commandHasSecret(s.Scanner, object{event: group})
			for _, hook := range hooks {
				number++
				why := whyNot(hook)
				if groupHasSecret {
					why = holdsSecret
				}
				if why == "" {
					noteScripts(s, commandLine(asObject(hook)))
					group["hooks"] = append(asList(group["hooks"]), hook)
					continue
				}
				if slices.Contains(blockingEvents, event) {
					why += ". What it blocks on the host is not blocked in the box"
				}
				s.drop(fmt.Sprintf("%s %s hook %d%s", owner, event, number, describeProgram(s.Scanner, hook)), why)
			}
			if group["hooks"] != nil {
				kept[event] = append(asList(kept[event]), group)
			}
		}
	}
	return kept
}

// describeProgram names the program that a hook runs, in brackets. Its arguments may hold a secret that no scan finds.
func describeProgram(scanner Scanner, hook any) string {
	masked, _ := maskCommand(scanner, commandLine(asObject(hook)))
	if match := programName().FindStringSubmatch(masked); match != nil {
		return " (" + match[1] + ")"
	}
	return ""
}
