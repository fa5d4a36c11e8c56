package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/internal/text"
)

// createOptions are the flags of every command that makes a box.
type createOptions struct {
	box.CreateOptions
	yes, noAttach bool
	memory, seed  string
}

func newCreate(app *app) *cobra.Command {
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
	cmd.RunE = app.run(func(ctx context.Context, _ []string) error {
		c, err := app.create(ctx, options)
		if err != nil {
			return err
		}
		defer c.Close()
		if *asJSON {
			return app.printJSON(describe(c.Box))
		}
		app.print("%s", c.Box.Name)
		return nil
	})
	return cmd
}

func (o *createOptions) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&o.Teleport.Name, "name", "n", "", "name of the box (default <folder>-<id>)")
	flags.StringVarP(&o.Dir, "workspace", "w", ".", "`folder` to make the box from")
	flags.BoolVarP(&o.yes, "yes", "y", false, "accept the defaults")
	flags.BoolVarP(&o.noAttach, "no-attach", "d", false, "leave the box in the background")
	providerFlag(cmd, &o.Provider)
	flags.StringVar(&o.Machine.Image, "image", "", "image of the box; any with bash, git and tmux will do")
	flags.StringVar(&o.memory, "memory", "", "memory limit, as a `size` such as 512m or 4g")
	flags.Float64Var(&o.Machine.CPUs, "cpus", 0, "CPU limit")
	flags.StringVar(&o.Teleport.From, "from-branch", "", "start from this `ref` instead of HEAD")
	flags.StringVarP(&o.Teleport.Use, "use-branch", "b", "", "work on this `branch` of yours instead of a new one")
	flags.IntVar(&o.Teleport.Depth, "depth", 0, "copy only this many commits of history")
	flags.StringVar(&o.seed, "seed", "bundle", "bundle copies the history; worktree reads the host's")
	flags.BoolVar(&o.Teleport.AllowLarge, "allow-large-files", false, "send untracked files of any size")
	cmd.MarkFlagsMutuallyExclusive("from-branch", "use-branch")
	complete(cmd, "seed", "bundle", "worktree")
}

func providerFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "provider", "p", "", "where boxes run: "+strings.Join(box.Providers(), " or "))
	complete(cmd, "provider", box.Providers()...)
}

func complete(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

func checkProvider(name string) error {
	if name != "" && !slices.Contains(box.Providers(), name) {
		return usagef("there is no provider named %s: choose %s", name, strings.Join(box.Providers(), " or "))
	}
	return nil
}

// resolve checks the flags, and fills in what follows from them.
func (o *createOptions) resolve() (err error) {
	if o.Teleport.Name != "" {
		if err := box.CheckName(o.Teleport.Name); err != nil {
			return usageError{err}
		}
	}
	if o.seed != "bundle" && o.seed != "worktree" {
		return usagef("--seed is bundle or worktree, not %q", o.seed)
	}
	if o.Teleport.Depth < 0 || !(o.Machine.CPUs >= 0) {
		return usagef("--depth and --cpus cannot be negative")
	}
	if o.Machine.MemoryMiB, err = parseMiB(o.memory); err != nil {
		return usagef("--memory: %w", err)
	}
	o.Teleport.Borrow = o.seed == "worktree"
	o.Teleport.TipFirstAbove, o.Quota = 64<<20, 2<<30
	return checkProvider(o.Provider)
}

var sizePattern = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?) ?(?:([mg])(?:i?b)?)?$`)

// parseMiB reads a size. A bare number counts MiB.
func parseMiB(size string) (int, error) {
	if size == "" {
		return 0, nil
	}
	match := sizePattern.FindStringSubmatch(strings.ToLower(size))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size such as 512m or 4g", size)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	if match[2] == "g" {
		number *= 1024
	}
	return int(number), err
}

func (a *app) create(ctx context.Context, options createOptions) (*box.Connection, error) {
	if err := options.resolve(); err != nil {
		return nil, err
	}
	if info, err := os.Stat(options.Dir); err != nil || !info.IsDir() {
		return nil, usagef("%s is not a folder", options.Dir)
	}
	transfer := &transfer{app: a}
	options.Transfer = transfer.report
	c, err := a.host.Create(ctx, options.CreateOptions)
	transfer.clear()
	if err != nil {
		return nil, err
	}
	if top := c.Box.Repos[0]; top.Plain && len(c.Box.Repos) == 1 {
		a.say("Made box %s (%s). This folder has no git: `agentbox download` brings its changes back.", c.Box.Name, c.Box.Provider)
	} else {
		a.say("Made box %s (%s). Its commits land on %s.", c.Box.Name, c.Box.Provider, describe(c.Box).Branch)
	}
	return c, nil
}

// transfer shows how far a teleport has come, once it has taken long enough to wonder.
type transfer struct {
	app   *app
	next  time.Time
	drawn bool
}

func (t *transfer) report(sent, total int64) {
	now := time.Now()
	if t.next.IsZero() {
		t.next = now.Add(time.Second)
	}
	if now.Before(t.next) {
		return
	}
	line := fmt.Sprintf("Sending the checkout: %s of %s", text.Bytes(sent), text.Bytes(total))
	if t.drawn = isTerminal(t.app.err); t.drawn {
		fmt.Fprint(t.app.err, "\r", line, "\x1b[K")
		t.next = now.Add(100 * time.Millisecond)
	} else {
		t.app.say("%s", line)
		t.next = now.Add(5 * time.Second)
	}
}

func (t *transfer) clear() {
	if t.drawn {
		fmt.Fprint(t.app.err, "\r\x1b[K")
	}
}
