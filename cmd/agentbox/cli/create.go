package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/store"
	"agentbox/schema"
)

// createOptions are the flags of every command that makes a box.
type createOptions struct {
	box.CreateOptions
	carryOptions
	network                 networkOptions
	dir, memory, disk, seed string
	yes, noAttach           bool

	// run is the agent that is about to start, which the wizard then uses too.
	run                     *box.Run
	skipWizard, forceWizard bool
}

func newCreate(con *console) *cobra.Command {
	var options createOptions
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Make a box from this checkout, with no agent",
		Example: `  agentbox create -n experiment
  agentbox create --from-branch origin/main --memory 4g`,
		Args: cobra.NoArgs,
	}
	options.register(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = con.run(func(ctx context.Context, _ []string) error {
		options.skipWizard = *asJSON || options.noAttach
		c, err := con.create(ctx, options)
		if err != nil {
			return err
		}
		return con.printMade(c, *asJSON)
	})
	return cmd
}

// printMade prints a new box, and closes the connection to it.
func (a *console) printMade(c *box.Connection, asJSON bool) error {
	defer c.Close()
	if asJSON {
		return a.printJSON(describe(c.Box))
	}
	a.print("%s", c.Box.Name)
	return nil
}

func (o *createOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.Teleport.Name, "name", "n", "", "name of the box (default <folder>-<id>)")
	flags.StringVarP(&o.dir, "workspace", "w", ".", "`folder` to make the box from")
	flags.BoolVarP(&o.yes, "yes", "y", false, "accept the defaults, and skip the wizard")
	flags.BoolVarP(&o.noAttach, "no-attach", "d", false, "leave the box in the background")
	o.registerMachine(cmd)
	flags.StringVar(&o.Checkpoint, "snapshot", "", "start from this `checkpoint`, or from none")
	o.registerCarry(cmd)
	flags.StringVar(&o.Teleport.From, "from-branch", "", "start from this `ref` instead of HEAD")
	flags.StringVarP(&o.Teleport.Use, "use-branch", "b", "", "work on this `branch` of yours instead of a new one")
	flags.IntVar(&o.Teleport.Depth, "depth", 0, "copy only this many commits of history")
	flags.StringVar(&o.seed, "seed", "bundle", "bundle copies the history; worktree reads the host's")
	flags.BoolVar(&o.Teleport.AllowLarge, "allow-large-files", false, "send untracked files of any size")
	cmd.MarkFlagsMutuallyExclusive("from-branch", "use-branch")
	complete(cmd, "seed", "bundle", "worktree")
}

func (o *createOptions) registerMachine(cmd *cobra.Command) {
	flags := cmd.Flags()
	providerFlag(cmd, &o.Provider)
	flags.StringVar(&o.Machine.Image, "image", "", "image of the box; any with bash, git and tmux will do")
	flags.StringVar(&o.memory, "memory", "", "memory limit, as a `size` such as 512m or 4g")
	flags.Float64Var(&o.Machine.CPUs, "cpus", 0, "CPU limit")
	flags.StringVar(&o.disk, "disk", "", "`size` of the box's volume on a cluster")
	sizeFlags(cmd, &o.Machine.Size, &o.Machine.Location)
	flags.BoolVar(&o.Machine.Engine, "docker", false, "give the box a Docker engine of its own, at a cost in isolation")
	o.network.register(cmd)
	flags.StringVar(&o.Priority, "priority", "", "place in the queue and the inbox: urgent, high, medium (the default) or low")
	flags.Var((*tokenCount)(&o.Budget), "budget", "stop the box's model calls at this many, such as 500k or 2m")
	complete(cmd, "priority", queue.Priorities...)
}

func (o *createOptions) registerCarry(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.withEnv, "with-env", false, "copy all env files that git ignores")
	flags.BoolVar(&o.carryYes, "carry-yes", false, "approve the files that the repository asks to carry")
	flags.StringVar(&o.carry, "carry", "", "skip makes the box without those files")
}

func providerFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "provider", "p", "", "where boxes run: "+strings.Join(box.Providers(), ", ")+", or docker:HOST over SSH")
	complete(cmd, "provider", box.Providers()...)
}

func sizeFlags(cmd *cobra.Command, size, location *string) {
	cmd.Flags().StringVar(size, "size", "", "size of a rented machine, as its provider names it")
	cmd.Flags().StringVar(location, "location", "", "where a rented machine is, as its provider names it")
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func checkProvider(name string) error {
	if name != "" && !box.IsProvider(name) {
		return usagef("there is no provider named %s: choose docker:HOST or %s", name, strings.Join(box.Providers(), " or "))
	}
	return nil
}

// resolve checks the flags, and fills in what follows from them.
func (o *createOptions) resolve() (err error) {
	if o.Teleport.Name != "" {
		if err := box.CheckName(o.Teleport.Name); err != nil {
			return usageError{error: err}
		}
	}
	if o.Priority != "" {
		if o.Priority, err = queue.ParsePriority(o.Priority); err != nil {
			return usageError{error: err}
		}
	}
	if o.Budget > 0 && o.run != nil && !o.run.Counted() {
		return errUncounted
	}
	if o.seed != "bundle" && o.seed != "worktree" {
		return usagef("--seed is bundle or worktree, not %q", o.seed)
	}
	if o.Teleport.Depth < 0 || !(o.Machine.CPUs >= 0) {
		return usagef("--depth and --cpus cannot be negative")
	}
	if o.memory != "" {
		if o.Machine.MemoryMiB, err = schema.ParseMiB(o.memory); err != nil {
			return usagef("--memory: %w", err)
		}
	}
	if o.disk != "" {
		if o.Machine.DiskMiB, err = schema.ParseMiB(o.disk); err != nil {
			return usagef("--disk: %w", err)
		}
	}
	o.carry = cmp.Or(o.carry, os.Getenv("AGENTBOX_CARRY"))
	if !slices.Contains([]string{"", "ask", "skip"}, o.carry) {
		return usagef("--carry is skip or ask, not %q", o.carry)
	}
	if o.Network, err = o.network.policy(); err != nil {
		return err
	}
	if info, err := os.Stat(o.dir); err != nil || !info.IsDir() {
		return usagef("%s is not a folder", o.dir)
	}
	o.Teleport.Borrow, o.carryYes = o.seed == "worktree", o.carryYes || os.Getenv("AGENTBOX_CARRY_YES") == "1"
	return checkProvider(o.Provider)
}

// plan asks what has to be asked before a box is made. It returns the wizard, if there is to be one.
func (a *console) plan(ctx context.Context, options *createOptions) (first *firstRun, err error) {
	if err := options.resolve(); err != nil {
		return nil, err
	}
	open := a.host.OpenProject
	if options.forceWizard {
		open = a.host.OpenProjectAnew
	}
	if options.Project, err = open(ctx, options.dir); err != nil {
		return nil, err
	}
	if err := a.applySettings(ctx, options); err != nil {
		return nil, err
	}
	if first, err = a.beginWizard(ctx, options); err != nil {
		return nil, err
	}
	options.For = options.run
	options.Carry, err = a.chooseCarry(ctx, options.Project, options.carryOptions, a.mayAsk(*options))
	return first, err
}

// create makes a box, and sets the project up in it if this is its first.
func (a *console) create(ctx context.Context, options createOptions) (*box.Connection, error) {
	first, err := a.plan(ctx, &options)
	if err != nil {
		return nil, err
	}
	transfer := &transfer{con: a}
	options.Transfer = transfer.report
	c, err := a.host.Create(ctx, options.CreateOptions)
	transfer.clear()
	if err != nil {
		return nil, err
	}
	a.announce(c.Box)
	if first != nil {
		if err := first.setUp(ctx, c); err != nil {
			_ = c.Close()
			return nil, fmt.Errorf("set the project up: %w\nBox %s is still there", err, c.Box.Name)
		}
	}
	return c, nil
}

func (a *console) mayAsk(options createOptions) bool { return a.interactive() && !options.yes }

func (a *console) announce(b store.Box) {
	where := describe(b).where()
	if b.Checkpoint != "" {
		where += ", from checkpoint " + b.Checkpoint
	}
	if branch := b.Branch(); branch == "" {
		a.say("Made box %s (%s). This folder has no git: `agentbox download` brings its changes back.", b.Name, where)
	} else {
		a.say("Made box %s (%s). Its commits land on %s.", b.Name, where, branch)
	}
	if b.Engine {
		a.say("With --docker the box is a privileged container: what runs in it can take over the engine's machine, and on Linux that is this one.")
	}
}
