package agent

import (
	"context"
	"os"
	"path/filepath"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// claudePlanArgs start Claude Code in plan mode, with its own permission prompts. They cannot offer to skip permissions
// later, since Claude Code then skips them in plan mode too. So guardClaude answers the prompts once the plan is approved.
func claudePlanArgs(launch Launch) []string {
	var args []string
	if optionValue(launch.Args, "--permission-mode", "") == "" {
		args = []string{"--permission-mode", planMode}
	}
	// Claude Code takes only one --settings.
	if launch.KeepPermissions || optionValue(launch.Args, "--settings", "") != "" {
		return args
	}
	own := settings("", object{
		// In auto mode a model would approve commands in the user's place.
		"disableAutoMode": "disable",
		"permissions": object{
			"allow": []string{"Read", "WebFetch", "WebSearch"},
			// The shell may read the plan that came with the fork.
			"additionalDirectories": []string{link.Home},
		},
		"hooks": object{"PreToolUse": guardHook("claude")},
	})
	return append(args, "--settings", string(own.Content))
}

// guardClaude allows every tool once the user has approved the plan with "auto-accept edits". With no plan written,
// Claude Code only asks whether to leave plan mode, and a yes to that counts too. It still applies the user's own ask
// and deny rules.
func guardClaude(_ context.Context, call hookPayload) verdict {
	noPlanMarker := filepath.Join(os.TempDir(), "agentbox-no-plan-"+filepath.Base(call.Session))
	switch {
	case call.Tool == "ExitPlanMode" && call.dialog().Result == "":
		_ = os.WriteFile(noPlanMarker, nil, 0o600) // Without it, the prompts stay on.
	case call.Tool == "ExitPlanMode":
		ondisk.Discard(noPlanMarker)
	case call.Mode == "acceptEdits":
		return allowTool
	case call.Mode == "default" && call.Subagent == "" && ondisk.Exists(noPlanMarker):
		return allowTool
	}
	return ""
}
