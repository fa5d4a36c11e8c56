package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/fork"
	"agentbox/internal/text"
	"agentbox/teleport"
	"agentbox/wizard"
)

const (
	maxPlan = 1 << 20
	// maxChoices is how many of the latest conversations are offered.
	maxChoices = 20
)

type forkOptions struct {
	create     createOptions
	launch     launchOptions
	query      fork.Query
	plan, twin string
	back       bool
}

func newFork(con *console) *cobra.Command {
	var o forkOptions
	cmd := &cobra.Command{
		Use:   "fork [provider]",
		Short: "Carry a conversation on in a box, or bring one back",
		Long: `Carry a conversation on in a new box, with your files. Run by an agent, it takes that agent's
conversation; from a shell, the project's latest, or the one that you pick. The original is not touched.`,
		Example: `  agentbox fork
  agentbox fork local --agent codex --plan plan.md
  agentbox fork --box fix-login -n other-way
  agentbox fork --back fix-login`,
		Args: cobra.MaximumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&o.query.Agent, "agent", "", "take a conversation of this agent's")
	flags.StringVar(&o.query.Session, "session", "", "take the conversation of this `id`")
	flags.StringVar(&o.plan, "plan", "", "`file` with a plan for the copy to follow")
	flags.StringVar(&o.twin, "box", "", "make a second box from this `box`, with its files and conversation")
	flags.BoolVar(&o.back, "back", false, "bring the conversation of [box] home")
	o.create.register(cmd)
	o.launch.register(cmd)
	for _, flag := range []string{"back", "from-branch", "use-branch", "snapshot", "depth", "seed"} {
		cmd.MarkFlagsMutuallyExclusive("box", flag)
	}
	cmd.RunE = con.run(func(ctx context.Context, args []string) error {
		if o.back {
			return con.forkBack(ctx, strings.Join(args, ""), o.query)
		}
		o.create.Provider = cmp.Or(strings.Join(args, ""), o.create.Provider)
		if err := checkProvider(o.create.Provider); err != nil {
			return err
		}
		plan, err := readPlan(o.plan)
		if err != nil {
			return err
		} else if o.twin != "" {
			return con.forkBox(ctx, o, plan)
		}
		parcel, err := con.packFromHost(ctx, o.create.dir, o.query, con.mayAsk(o.create))
		if err != nil {
			return err
		}
		return con.fork(ctx, o, parcel, plan)
	})
	return cmd
}

func readPlan(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, usagef("--plan: %w", err)
	}
	defer file.Close()
	plan, err := io.ReadAll(io.LimitReader(file, maxPlan+1))
	if len(plan) > maxPlan {
		return nil, usagef("--plan: %s is over %s", name, text.Bytes(maxPlan))
	}
	return plan, err
}

// packFromHost copies the conversation that is meant. Of several, it offers a choice if it may, and else takes the latest.
func (a *console) packFromHost(ctx context.Context, dir string, query fork.Query, mayAsk bool) (*fork.Export, error) {
	project, err := teleport.Locate(ctx, dir)
	if err != nil {
		return nil, err
	}
	query.Project = project.Root
	found, err := fork.Find(ctx, query)
	if err != nil {
		return nil, err
	}
	chosen := 0
	if len(found) > 1 && mayAsk {
		var labels []string
		for _, f := range found[:min(len(found), maxChoices)] {
			labels = append(labels, fmt.Sprintf("%4s ago  %-8s  %.60s", age(f.Updated), f.Agent.Name, text.Line(cmp.Or(f.Title, f.ID))))
		}
		if chosen, err = (wizard.Wizard{In: a.in, Out: a.err}).Choose(ctx, "Which conversation?", labels); err != nil {
			return nil, err
		}
	}
	a.say("Taking %s's conversation %s.", found[chosen].Agent.Title, text.Line(found[chosen].ID))
	return fork.Pack(ctx, found[chosen])
}

// fork makes the box and starts the copy. It takes over parcel.
func (a *console) fork(ctx context.Context, o forkOptions, parcel *fork.Export, plan []byte) error {
	defer parcel.Close()
	o.launch.Agent = parcel.Agent
	if err := a.check(ctx, &o.launch, o.create.dir); err != nil {
		return err
	}
	c, err := a.createFor(ctx, o.create, &o.launch, parcel, plan)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := a.launch(ctx, c, o.launch, o.create.noAttach); err != nil {
		return err
	}
	if !o.create.noAttach && !a.interactive() && os.Getenv("TMUX") != "" {
		a.openWindow(ctx, c.Box.Name)
	}
	return nil
}

// openWindow attaches to a box in a new window of the tmux that this runs under. The user has been
// told how to attach already, so a failure is only mentioned.
func (a *console) openWindow(ctx context.Context, name string) {
	attach := text.Quote("env", "AGENTBOX_HOME="+a.host.Store.Path(), a.host.Relay.Program.Path, "attach", name)
	if out, err := exec.CommandContext(ctx, "tmux", "new-window", "-n", name, attach).CombinedOutput(); err != nil {
		a.say("No tmux window could be opened for it: %s", cmp.Or(strings.TrimSpace(string(out)), err.Error()))
		return
	}
	a.say("It is open in the tmux window %s.", name)
}

func (a *console) forkBox(ctx context.Context, o forkOptions, plan []byte) error {
	return a.inNamedBox(ctx, o.twin, func(ctx context.Context, c *box.Connection) error {
		parcel, err := c.PackConversation(ctx, o.query.Agent, o.query.Session)
		if err != nil {
			return err
		}
		o.create.CloneOf = c
		o.create.dir = c.Box.Project
		o.create.Budget = cmp.Or(o.create.Budget, c.Box.Budget)
		o.launch.KeepPermissions = o.launch.KeepPermissions || c.Box.Agent != nil && c.Box.Agent.KeepPermissions
		return a.fork(ctx, o, parcel, plan)
	})
}

func (a *console) forkBack(ctx context.Context, reference string, query fork.Query) error {
	return a.inNamedBox(ctx, reference, func(ctx context.Context, c *box.Connection) error {
		home, err := c.ForkBack(ctx, query.Agent, query.Session)
		if err != nil {
			return err
		}
		if branch := c.Box.Branch(); branch != "" {
			a.say("The box's commits are on %s. `agentbox merge %s` takes them, and `agentbox apply %[2]s` takes uncommitted work too.", branch, c.Box.Name)
		}
		a.say("The conversation is home, as a new one. Resume it with:")
		command := text.Quote(home.Resume...)
		if !isWorkingDir(home.Dir) {
			command = text.Quote("cd", home.Dir) + " && " + command
		}
		a.print("%s", command)
		return nil
	})
}
