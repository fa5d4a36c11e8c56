package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func isNothing(s source) bool {
	return reflect.ValueOf(s).Pointer() == reflect.ValueOf(nothing).Pointer()
}

func TestEveryNameCompletes(t *testing.T) {
	takesAName := regexp.MustCompile(`\b(box|branch|ref|base|remote|checkpoint|snapshot|provider|agent|mode|file|folder)\b`)
	freeText := []string{"text", "prompt", "endpoint", "port|hostport:boxport", "arguments"}
	visitCommands(Commands(), func(cmd *cobra.Command) {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(flag)
			_, registered := cmd.GetFlagCompletionFunc(flag.Name)
			completes := registered && !isNothing(flagSource(cmd, flag))
			if flag.NoOptDefVal == "" && takesAName.MatchString(flag.Name+" "+placeholder) && !completes {
				t.Errorf("%s --%s has no entry in sources", cmd.CommandPath(), flag.Name)
			}
		})
		for _, p := range placeholdersOf(cmd) {
			if isNothing(sourceOf(cmd, p.name)) && !slices.Contains(freeText, p.name) {
				t.Errorf("the argument %s of %s has no entry in sources", p.name, cmd.CommandPath())
			}
		}
	})
}

func TestCompletions(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	want.OK(t, err)
	t.Setenv("HOME", home)
	t.Setenv("AGENTBOX_HOME", filepath.Join(home, ".agentbox"))
	t.Chdir(home)
	script := `git init -q -b main app; git init -q -b trunk other
		for d in app other; do git -C $d -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a; done
		cd app; git tag v1; git branch 'x$(id)'; git remote add origin ../other; git fetch -q
		echo '{tasks: {install: {command: a}}, services: {web: {command: b}}}' >agentbox.yaml`
	setUp := exec.Command("sh", "-ec", script)
	setUp.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	want.OK(t, setUp.Run())
	t.Chdir("app")

	state, err := store.Open()
	want.OK(t, err)
	for name, project := range map[string]string{"fix": "app", "far": "other"} {
		b := store.Box{ID: store.NewID(), Name: name, State: store.Running, Project: filepath.Join(home, project)}
		want.OK(t, state.Add(t.Context(), b))
	}

	for typed, offered := range map[string]string{
		"claude -b ":                      "main trunk",
		"local claude --from-branch ":     "main origin/trunk trunk v1",
		"create -w ../other -b ":          "trunk",
		"create -w absent -b ":            "",
		"git push --remote ":              "origin",
		"git pr far --base ":              "trunk",
		"create --snapshot ":              "none",
		"attach f":                        "far fix",
		"attach fix ":                     "",
		"destroy fix ":                    "far",
		"fork --box fi":                   "fix",
		"fork --back fi":                  "fix",
		"fork lo":                         "local",
		"logs ":                           "far fix install web",
		"services restart fix ":           "web",
		"cp fi":                           "fix:",
		"cp a fix:":                       "",
		"queue priority fix u":            "urgent",
		"config set box.net":              "box.network",
		"config set box.network r":        "restricted",
		"agent start co":                  "codex",
		"approve ":                        "",
		"local cl":                        "claude",
		"docker:server queue add --seed ": "bundle worktree",
	} {
		args := append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(typed, " ")...)
		lines := strings.Fields(output(t, forCobra(args)...))
		names := lines[:len(lines)-1]
		slices.Sort(names)
		if got := strings.Join(names, " "); got != offered {
			t.Errorf("%q completes to %q, want %q", typed, got, offered)
		}
	}
	if _, err := os.Stat(state.RelayLog()); err == nil {
		t.Error("a completion has started the relay")
	}
}
