package cli

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/app"
	"agentbox/app/box"
	"agentbox/app/box/providers"
	"agentbox/e2e/rig/want"
	"agentbox/internal/text"
	"agentbox/schema"
)

var oneBox = known{boxes: []string{"fix-login"}, onlyBox: "fix-login", agents: []string{"claude", "codex", "opencode", "aider"}}

// words splits a line at its spaces. An underscore stands for a space inside a word.
func words(typed string) (args []string) {
	for _, word := range strings.Fields(typed) {
		args = append(args, strings.ReplaceAll(word, "_", " "))
	}
	return args
}

func TestALineThatIsRefusedGetsTheCommandThatWasMeant(t *testing.T) {
	t.Chdir(t.TempDir())
	want.OK(t, os.WriteFile("shot.png", nil, 0o600))
	for typed, meant := range map[string]string{
		"claude -p hi":                          "claude -- -p hi",
		"claude -p":                             "claude -- -p",
		"local claude -y -p fix_it --bare -n x": "local claude -y -n x -- -p 'fix it' --bare",
		"claude -p local -p hi":                 "claude -p local -- -p hi",
		"claude -p locl":                        "claude -p local",
		"claude --provider=dokcer":              "claude --provider=docker",
		"claude --provider hi":                  "",
		"claude fix the bug":                    "claude -- 'fix the bug'",
		"claude --permission-mode plan":         "claude -- --permission-mode plan",
		"claude --dangerously-skip-permissions": "claude",
		"claude -r abc --print hi":              "claude --resume abc -- --print hi",
		"claude --resume":                       "claude --continue",
		"claude -- -c":                          "claude -c",
		"claude -c --resume abc":                "",
		"create -p podman":                      "create -p docker",
		"claude -w feature":                     "claude --name feature",
		"claude --naame x":                      "claude --name x",
		"claude fix-login":                      "attach fix-login",
		"claude fix-login -p hi":                "claude start fix-login -- -p hi",
		"claude local":                          "local claude",
		"claude satrt":                          "claude start",
		"claude mcp list":                       "",
		"codex exec -m o3 hi":                   "codex --model o3 -- exec hi",
		"codex -m o3 --full-auto":               "codex --model o3",
		"codex resume --last":                   "codex --continue",
		"codex -c model=o3":                     "codex -- -c model=o3",
		"codex -i shot.png":                     "codex -- -i shot.png",
		"codex -p work":                         "codex -- -p work",
		"codex -p fix_it":                       "codex -- exec 'fix it'",
		"opencode run hi":                       "opencode -- run hi",
		"opencode fix_it":                       "opencode -- --prompt 'fix it'",
		"opencode -s ses1":                      "opencode --resume ses1",

		"fix-login":               "attach fix-login",
		"fix-login diff --stat":   "diff fix-login --stat",
		"fix_it":                  "claude -- 'fix it'",
		"aider":                   "agent start aider",
		"completon zsh":           "completion zsh",
		"atach":                   "attach",
		"locl claude":             "local claude",
		"docker ps -a":            "ls --global",
		"exec -it fix-login bash": "shell fix-login -- bash",
		"push":                    "git push",
		"push origin main":        "git push --help",
		"git commit -m x":         "shell -- git commit -m x",
		"help atach":              "help attach",
		"help nope":               "",
		"nope":                    "",

		"shell fix-login ls -la":        "shell fix-login -- ls -la",
		"shell npm test":                "shell -- npm test",
		"git status -s":                 "git status -- -s",
		"rm -f fix-login":               "destroy --yes fix-login",
		"merge -y fix-login":            "merge fix-login",
		"deny 3fa9c1 not now":           "deny --reason 'not now' 3fa9c1",
		"ls -json":                      "ls --json",
		"create x":                      "create --name x",
		"run -p fix_it":                 "run --prompt 'fix it'",
		"send fix_it":                   "send fix-login 'fix it'",
		"queue add fix it":              "queue add 'fix it'",
		"config set box.provider=local": "config set box.provider local",
		"config set box.allowEndpoints a.com b:80": `config set box.allowEndpoints '[a.com, "b:80"]'`,
	} {
		refusal := parseLine(words(typed)).err
		if got := text.Quote(suggest(words(typed), refusal, oneBox).args...); refusal == nil || got != meant {
			t.Errorf("%s: refused with %v, and got %q, want %q", typed, refusal, got, meant)
		}
	}
}

func TestLinesThatLookLikeMistakesAreAccepted(t *testing.T) {
	for _, typed := range []string{
		"claude -p local", "claude -p docker:server", "claude -- -p hi", "claude -c -- -p hi", "claude -i fix_it",
		"codex -- -c a_=_b", "claude -- --resume ./old.jsonl", "--verbose local claude", "help git push", "help all",
		"claude -- -c -p hi", "claude -- -p -c", "claude start x -- -c", "codex -- resume --last hi", "opencode -- -c", "claude -w ../gone",
	} {
		if err := parseLine(words(typed)).err; err != nil {
			t.Errorf("%s: %v", typed, err)
		}
	}
}

func TestACommandThatFailsGetsItsRemedy(t *testing.T) {
	mistyped := box.NotFoundError{Reference: "fix-logn", Nearest: "fix-login"}
	noEngine := providers.NoEngineError{Err: errors.New("no engine")}
	for _, c := range []struct {
		typed string
		err   error
		meant string
	}{
		{typed: "diff fix-logn --stat", err: mistyped, meant: "diff fix-login --stat"},
		{typed: "cp fix-logn:a .", err: mistyped, meant: "cp fix-login:a ."},
		{typed: "destroy -y --discard fix-logn", err: mistyped, meant: "destroy fix-login"},
		{typed: "shell ls", err: box.NotFoundError{Reference: "ls"}, meant: "shell -- ls"},
		{typed: "shell 7", err: box.NotFoundError{Reference: "7"}},
		{typed: "send go on", err: box.NotFoundError{Reference: "go"}, meant: "send fix-login go on"},
		{typed: "claude -p docker -y -- -p docker", err: noEngine, meant: "local claude -y -- -p docker"},
		{typed: "fork docker -n x", err: noEngine, meant: "local fork -n x"},
		{typed: "fork locl", err: app.CheckProvider("locl"), meant: "fork local"},
		{typed: "config set -g box.allowEndpoints a,b", err: schema.SettingError(""), meant: "config set -g box.allowEndpoints '[a, b]'"},
		{typed: "ls", err: errors.New("a disk is full")},
	} {
		want.Equal(t, text.Quote(suggest(words(c.typed), c.err, oneBox).args...), c.meant)
	}
}

func TestASuggestionAlwaysParses(t *testing.T) {
	want.OK(t, flag.Set("rapid.seed", "1"))
	vocabulary := words("claude codex opencode local docker shell git config set help run send create ps exec start resume fix-login " +
		"fix_it 1 box.provider= a=b . - -- -p -c -w -i -r -it -yd -n --resume --provider --provider= --verbose --naame -é")
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(rapid.SampledFrom(append(vocabulary, "")), 0, 5).Draw(t, "args")
		typed := slices.Clone(args)
		meant := suggest(args, nil, oneBox).args
		if err := parseLine(meant).err; err != nil || !slices.Equal(args, typed) {
			t.Fatalf("%q gets %q, which is refused with %v", typed, meant, err)
		}
	})
}

func TestTheProviderBecomesAFlag(t *testing.T) {
	for typed, rewritten := range map[string]string{
		"local claude -- x":              "claude --provider local -- x",
		"--verbose local claude":         "--verbose claude --provider local",
		"local --verbose claude":         "--verbose claude --provider local",
		"hetzner login":                  "hetzner login",
		"local --help":                   "local --help",
		"__complete local claude -b x":   "__complete claude -b x",
		"__complete docker:server cl":    "__complete docker cl",
		"__completeNoDesc local queue a": "__completeNoDesc queue a",
	} {
		want.Equal(t, strings.Join(forCobra(strings.Fields(typed)), " "), rewritten)
	}
}
