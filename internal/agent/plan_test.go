package agent

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
)

var (
	readingCommands = []string{
		"ls -la", "cat 'a b' \"$HOME/c\"", `rg -n "fn (a|b)$" src | head -20`, "cd src && grep -r 'x > $(y)' . 2>/dev/null",
		"sed -n '1,200p' a.go", "sed -n '1p;/a/,$p' a.go", "git --no-pager -C src log --oneline -5", "git branch -a", "git status 2>&1",
		`find . \( -name '*.go' -o -name '*.md' \) | sort | uniq -c`, "gh pr view 7", "rg --pretty x", "nl -ba a.go | sed -n 5,9p",
		"sed -n '1,5p; 9,+3p' 'a b'",
	}
	writingCommands = []string{
		"touch a", "echo a >b", "echo a>>b", "cat <<X >a\nb\nX", "echo $(touch a)", "echo `touch a`", `echo "$(touch a)"`, "cat <(touch a)",
		"ls & touch a", "(touch a)", "A=1 touch a", "ls | tee a", "ls | xargs rm", "find . -delete", `find . -e"x"ec rm x +`, "sort -uo a a",
		"sed -i s/a/b/ c", "sed -n '1w a' b", "sed -n 1p -i a", "sed -n '1p ;w a' b",
		"uniq a b", "git commit -m a", "git branch new", "git diff --output=a",
		"git -c core.pager=rm log", "git stash", "gh pr merge", "rg --pre rm x", "python3 -c 1", "./ls", "ls >&a", "ls >/dev/null.txt",
		"ls #'\ntouch a #'", `echo $'\''; touch a #'`, "find . -{delete,print}",
	}
)

func TestOnlyCommandsThatReadAreReadOnly(t *testing.T) {
	for _, line := range slices.Concat(readingCommands, writingCommands) {
		if got := isReadOnly(line); got != slices.Contains(readingCommands, line) {
			t.Errorf("%q: read-only is %v", line, got)
		}
	}
}

func TestOneWritingCommandDecidesForItsLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		commands := rapid.SliceOfN(rapid.SampledFrom(readingCommands), 1, 4).Draw(t, "commands")
		operator := rapid.SampledFrom([]string{";", " && ", "||", " | ", "\n"}).Draw(t, "operator")
		if line := strings.Join(commands, operator); !isReadOnly(line) {
			t.Fatalf("%q is refused", line)
		}
		commands = slices.Insert(commands, rapid.IntRange(0, len(commands)).Draw(t, "place"), rapid.SampledFrom(writingCommands).Draw(t, "writer"))
		if line := strings.Join(commands, operator); isReadOnly(line) {
			t.Fatalf("%q is allowed", line)
		}
	})
}

// rolloutWith writes a rollout whose last turn has the mode, and is longer than the first tail that is read.
func rolloutWith(t *testing.T, mode string, more ...string) string {
	started := func(mode string) string {
		return `{"payload":{"type":"task_started","collaboration_mode_kind":"` + mode + `"}}`
	}
	lines := slices.Concat([]string{started("plan"), proposedPlan, started(mode), `"` + strings.Repeat("x", 300<<10) + `"`}, more)
	file := filepath.Join(t.TempDir(), "rollout.jsonl")
	want.OK(t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return file
}

const proposedPlan = `{"payload":{"type":"item_completed","item":{"type":"Plan","text":"Step one"}}}`

func hookInput(t *testing.T, payload object) *bytes.Reader {
	content, err := json.Marshal(payload)
	want.OK(t, err)
	return bytes.NewReader(content)
}

func TestGuardOfPlanMode(t *testing.T) {
	for _, c := range []struct {
		agent, mode, tool, subject string
		want                       verdict
	}{
		{agent: "claude", mode: "plan", tool: "Bash", subject: "touch a"},
		{agent: "claude", mode: "default", tool: "Bash", subject: "touch a"},
		{agent: "claude", mode: "acceptEdits", tool: "Bash", subject: "touch a", want: allowTool},
		{agent: "codex", mode: "plan", tool: "Bash", subject: "ls"},
		{agent: "codex", mode: "plan", tool: "Bash", subject: "touch a", want: denyTool},
		{agent: "codex", mode: "plan", tool: "apply_patch", want: denyTool},
		{agent: "codex", mode: "plan", tool: "view_image"},
		{agent: "codex", mode: "default", tool: "apply_patch"},
		{agent: "opencode", mode: "plan", tool: "bash", subject: "touch a", want: denyTool},
		{agent: "opencode", mode: "plan", tool: "write", subject: "/workspace/a.md", want: denyTool},
		{agent: "opencode", mode: "plan", tool: "write", subject: "/workspace/.opencode/plans/a.md"},
		{agent: "opencode", mode: "plan", tool: "write", subject: ".opencode/plans/../../a.md", want: denyTool},
		{agent: "opencode", mode: "plan", tool: "read", subject: "a"},
	} {
		call := object{"permission_mode": c.mode, "transcript_path": rolloutWith(t, c.mode), "tool_name": c.tool, "tool_input": object{"command": c.subject}}
		var out bytes.Buffer
		want.OK(t, GuardTool(t.Context(), c.agent, hookInput(t, call), &out))
		if answered := out.Len() > 0; answered != (c.want != "") || answered && !strings.Contains(out.String(), `"`+string(c.want)+`"`) {
			t.Errorf("%+v: the answer is %q", c, out.String())
		}
	}
}

func TestLeavingPlanModeWithNoPlanEndsClaudesPrompts(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for _, c := range []struct {
		exit string
		want verdict
	}{{exit: `{}`, want: allowTool}, {exit: `{"plan": "The user can choose to approve each edit."}`}} {
		guard := func(call hookPayload) verdict {
			call.Session = "1"
			return guardClaude(t.Context(), call)
		}
		want.Equal(t, guard(hookPayload{Mode: "plan", Tool: "ExitPlanMode", Input: []byte(c.exit)}), "")
		want.Equal(t, guard(hookPayload{Mode: "plan", Tool: "Bash"}), "")
		want.Equal(t, guard(hookPayload{Mode: "default", Tool: "Bash", Subagent: "2"}), "")
		want.Equal(t, guard(hookPayload{Mode: "default", Tool: "Bash"}), c.want)
	}
}

func TestATurnThatEndsInPlanModeWaits(t *testing.T) {
	ofCodex := func(rollout string) object { return object{"turn_id": "1", "transcript_path": rollout} }
	finished := guestapi.Turn{State: guestapi.Finished, Result: "Bye"}
	for name, c := range map[string]struct {
		stop object
		want guestapi.Turn
	}{
		"plan mode":        {stop: object{"permission_mode": "plan"}, want: stoppedInPlanMode("Bye")},
		"approved":         {stop: object{"permission_mode": "acceptEdits"}, want: finished},
		"Codex, approved":  {stop: ofCodex(rolloutWith(t, "default")), want: finished},
		"Codex, plan mode": {stop: ofCodex(rolloutWith(t, "plan")), want: stoppedInPlanMode("Bye")},
		"Codex, with a plan": {
			stop: ofCodex(rolloutWith(t, "plan", proposedPlan)),
			want: guestapi.Turn{State: guestapi.NeedsYou, Dialog: guestapi.PermissionDialog, Question: planQuestion, Result: "Step one"},
		},
	} {
		c.stop["hook_event_name"] = "Stop"
		c.stop["last_assistant_message"] = "Bye"
		if got, err := ReadSignal(hookInput(t, c.stop)); err != nil || got.Turn != c.want {
			t.Errorf("%s: got %+v, %v", name, got.Turn, err)
		}
	}
}

func TestClaudeCannotSkipPermissionsInPlanMode(t *testing.T) {
	planning := Conversation{ID: "1", PlanMode: true}
	for name, c := range map[string]struct {
		launch      Launch
		skips, hook bool
	}{
		"a conversation":    {launch: Launch{Conversation: planning}, hook: true},
		"the user's option": {launch: Launch{Args: []string{"--permission-mode=plan"}}, hook: true},
		"kept permissions":  {launch: Launch{Conversation: planning, KeepPermissions: true}},
		"own settings":      {launch: Launch{Conversation: planning, Args: []string{"--settings", "a.json"}}},
		"another mode":      {launch: Launch{Conversation: planning, Args: []string{"--permission-mode", "acceptEdits"}}, skips: true},
		"after plan mode":   {launch: Launch{Conversation: Conversation{ID: "1"}}, skips: true},
	} {
		command := claudeCommand(c.launch)
		line := strings.Join(command, " ")
		inPlanMode := slices.Equal(optionValues(command, "--permission-mode", ""), []string{planMode})
		want.Equal(t, c.launch.Planning(), inPlanMode)
		if inPlanMode == c.skips || strings.Contains(line, "skip-permissions") != c.skips || strings.Contains(line, "guard claude") != c.hook {
			t.Errorf("%s: %s", name, line)
		}
	}
}
