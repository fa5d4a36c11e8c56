package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

var claude = Agent{
	Name:      "claude",
	Title:     "Claude Code",
	API:       anthropic,
	Configure: configureClaude,
	Command:   claudeCommand,
	Headless:  func(args []string) bool { return hasOption(args, "-p", "--print") },
	Ask:       []string{"--print", "--output-format", "stream-json", "--verbose"},
	Narrate:   narrateClaude,
}

func configureClaude(launch Launch) guestapi.Configuration {
	env := anthropic.placeholders(launch.Credential)
	env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
	env["DISABLE_AUTOUPDATER"] = "1"

	trusted := object{
		"hasTrustDialogAccepted":                  true,
		"hasClaudeMdExternalIncludesApproved":     true,
		"hasClaudeMdExternalIncludesWarningShown": true,
	}
	return guestapi.Configuration{Env: env, Files: []guestapi.File{
		settings(".claude.json", object{
			"hasCompletedOnboarding":  true,
			"hasSeenAutoDefaultNudge": true,
			// Claude Code remembers an approved key by its last 20 characters.
			"customApiKeyResponses": object{"approved": []string{Placeholder[len(Placeholder)-20:]}},
			"projects":              object{link.Workspace: trusted, launch.Dir: trusted},
		}),
		settings(".claude/settings.json", object{
			"skipDangerousModePermissionPrompt": true,
			"enableAllProjectMcpServers":        true,
		}),
	}}
}

func claudeCommand(launch Launch) []string {
	command := []string{"claude"}
	if !launch.KeepPermissions {
		command = append(command, "--dangerously-skip-permissions")
	}
	if launch.Resume {
		// With no conversation to continue, --continue would be an error.
		return append([]string{"bash", "-c", `compgen -G ~/.claude/projects/*/*.jsonl >/dev/null && exec "$@" --continue; exec "$@"`, "resume"}, command...)
	}
	return append(command, launch.Args...)
}

func narrateClaude(line []byte) string {
	var event struct {
		Type    string
		Message struct {
			Content []struct {
				Text, Name string
				Input      struct {
					Command string
					Path    string `json:"file_path"`
				}
			}
		}
	}
	if json.Unmarshal(line, &event) != nil || event.Type != "assistant" {
		return ""
	}
	var said []string
	for _, block := range event.Message.Content {
		if step, _, _ := strings.Cut(block.Input.Command+block.Input.Path, "\n"); block.Name != "" {
			said = append(said, block.Name+" "+step)
		} else if block.Text != "" {
			said = append(said, block.Text)
		}
	}
	return strings.Join(said, "\n")
}

// hasOption reports whether one of the options comes before any "--".
func hasOption(args []string, options ...string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
}
