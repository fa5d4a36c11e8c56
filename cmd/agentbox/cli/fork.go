package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
)

const maxPlan = 1 << 20

func newFork(con *console) *cobra.Command {
	var request app.Request
	var options app.ForkOptions
	cmd := &cobra.Command{
		Use:   "fork [provider]",
		Short: "Continue a conversation in a new box, or copy one back",
		Long: `Continue a conversation in a new box, with your files. Run by an agent, it takes that agent's
conversation; from a shell, the project's latest, or the one that you pick. The original is not touched.
A conversation that works in a worktree gets that worktree's files, and one in plan mode waits for your approval.`,
		Example: `  agentbox fork
  agentbox fork local --agent codex --plan plan.md
  agentbox fork --box fix-login -n other-way
  agentbox fork --back fix-login --with-files`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Query.Agent, "agent", "", "only look at this agent's conversations")
	flags.StringVar(&options.Query.Session, "session", "", "fork the conversation with this `id`")
	planFile := flags.String("plan", "", "`file` with a plan for the copy to follow")
	flags.StringVar(&options.Box, "box", "", "make a second box from this `box`, with its files and conversation")
	back := flags.Bool("back", false, "copy the conversation of [box] to this machine")
	var backOptions app.ForkBackOptions
	flags.BoolVar(&backOptions.Files, "with-files", false, "with --back, merge the box's commits and copy its uncommitted work without asking")
	flags.BoolVar(&backOptions.Memory, "with-memory", false, "with --back, bring what the box has added to Claude Code's memory without asking")
	createFlags(cmd, &request)
	launchFlags(cmd, &request)
	for _, flag := range []string{"back", "from-branch", "use-branch", "snapshot", "depth", "seed"} {
		cmd.MarkFlagsMutuallyExclusive("box", flag)
	}
	return onArgs(con, cmd, func(ctx context.Context, args []string) (err error) {
		if *back {
			backOptions.Query = options.Query
			backOptions.Yes = request.Yes
			return forkBack(ctx, con, strings.Join(args, ""), backOptions)
		}
		if backOptions.Files || backOptions.Memory {
			return app.Invalidf("--with-files and --with-memory go with --back. A new box always gets the files and the memory")
		}
		request.Provider = cmp.Or(strings.Join(args, ""), request.Provider)
		if options.Plan, err = readPlan(*planFile); err != nil {
			return err
		}
		var started *app.Started
		err = launch(ctx, con, request.Detach, func() (_ *app.Started, err error) {
			started, err = con.app.Fork(ctx, con, request, options)
			return started, err
		})
		cannotAttach := !request.Detach && !con.interactive()
		if err == nil && cannotAttach && os.Getenv("TMUX") != "" {
			openTmuxWindow(ctx, con, started.Connection.Box.Name, started.AttachCommand())
		}
		return err
	})
}

func readPlan(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, app.Invalidf("--plan: %w", err)
	}
	defer file.Close()
	plan, err := io.ReadAll(io.LimitReader(file, maxPlan+1))
	if len(plan) > maxPlan {
		return nil, app.Invalidf("--plan: %s is over %s", name, text.Bytes(maxPlan))
	}
	return plan, err
}

// openTmuxWindow attaches to a box in a new window of the tmux that this command runs under.
// The user has been told how to attach already, so a failure is only a notice.
func openTmuxWindow(ctx context.Context, con *console, name, attach string) {
	if out, err := exec.CommandContext(ctx, "tmux", "new-window", "-n", name, attach).CombinedOutput(); err != nil {
		con.say("No tmux window could be opened for it: %s", cmp.Or(strings.TrimSpace(string(out)), err.Error()))
		return
	}
	con.say("It is open in the tmux window %s.", name)
}

// forkBack prints the command that resumes the conversation, also if its files could not be brought.
func forkBack(ctx context.Context, con *console, reference string, options app.ForkBackOptions) error {
	copied, err := con.app.ForkBack(ctx, con, reference, options)
	if copied.Resume == nil {
		return err
	}
	con.say("The conversation is on this machine now, as a new one. Resume it with:")
	command := text.Quote(copied.Resume...)
	if !isWorkingDir(copied.Dir) {
		command = text.Quote("cd", copied.Dir) + " && " + command
	}
	con.print("%s", command)
	return err
}
