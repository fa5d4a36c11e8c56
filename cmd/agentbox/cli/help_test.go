package cli

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
)

// output runs a command line that prints through cobra, as help and completion do.
func output(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := Commands()
	root.SetOut(&out)
	root.SetErr(new(strings.Builder))
	root.SetArgs(append([]string{}, args...))
	want.OK(t, root.Execute())
	return out.String()
}

// visitCommands calls visit for cmd and for each command under it that is not hidden.
func visitCommands(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			visitCommands(sub, visit)
		}
	}
}

func TestHelpFitsOnOneScreen(t *testing.T) {
	help := output(t, "--help")
	want.Equal(t, output(t), help)
	want.Equal(t, output(t, "help"), help)
	want.Equal(t, strings.Contains(help, "agentbox help all"), true)

	root := Commands()
	lines := strings.Split(strings.TrimSpace(help), "\n")
	for _, line := range lines {
		if len(line) > 80 {
			t.Errorf("this line is wider than 80 columns: %s", line)
		}
		if strings.HasPrefix(line, "  ") {
			_, _, err := root.Find([]string{strings.TrimSuffix(strings.Fields(line)[0], ",")})
			want.OK(t, err)
		}
	}
	// The shell's prompt takes the last of 24 lines.
	if len(lines) > 23 {
		t.Errorf("the help has %d lines, want at most 23", len(lines))
	}
	for _, name := range append(agent.Names(), "fork") {
		if !strings.Contains(help, " "+name) {
			t.Errorf("the help lacks %s", name)
		}
	}
}

func TestEveryCommandIsInHelpAllAndCompletes(t *testing.T) {
	all := output(t, "help", "all")
	completions := "\n" + output(t, cobra.ShellCompRequestCmd, "")
	for _, cmd := range Commands().Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		if !strings.Contains(all, "\n  "+cmd.Name()+" ") {
			t.Errorf("help all lacks %s", cmd.Name())
		}
		if !strings.Contains(completions, "\n"+cmd.Name()+"\t") {
			t.Errorf("%s does not complete", cmd.Name())
		}
	}
}

func TestACommandHasItsOwnHelp(t *testing.T) {
	help := output(t, "git", "push", "--help")
	want.Equal(t, strings.Contains(help, "--force-with-lease"), true)
	want.Equal(t, output(t, "help", "git", "push"), help)
}

func TestEveryCommandHasAnExample(t *testing.T) {
	visitCommands(Commands(), func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	})
}

func TestMistakesAreExplainedWithoutGoNames(t *testing.T) {
	for args, message := range map[string]string{
		"send greet":            "wrong number of arguments\nUsage: agentbox send ",
		"prune --older-than 7d": `invalid argument "7d" for "--older-than" flag: it is not a value that this flag takes`,
		"claude fix":            "a prompt or the agent's own flags after --",
	} {
		root := Commands()
		root.SetArgs(strings.Fields(args))
		cmd, err := root.ExecuteC()
		want.Says(t, explainUsage(cmd, err), message, "Run `agentbox "+cmd.Name()+" --help`")
	}
}

func TestALongListOfFlagsIsGrouped(t *testing.T) {
	help := output(t, "claude", "--help")
	for _, group := range flagGroups {
		want.Says(t, errors.New(help), "\n"+group.title+":\n")
	}
	claude, _, err := Commands().Find([]string{"claude"})
	want.OK(t, err)
	claude.Flags().VisitAll(func(flag *pflag.Flag) {
		listed := regexp.MustCompile(`(?m)^  (-., |    )--` + flag.Name + ` `)
		want.Equal(t, len(listed.FindAllString(help, -1)), 1)
	})
}
