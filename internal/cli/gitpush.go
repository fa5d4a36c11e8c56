package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/box"
	"agentbox/relay"
)

// push asks before a forced push drops commits that were never on the box's branch.
func (a *app) push(ctx context.Context, c *box.Connection, options box.PushOptions) (box.Pushed, error) {
	for {
		pushed, err := c.Push(ctx, options)
		drops, asks := errors.AsType[*relay.DropError](err)
		if !asks || !a.interactive() {
			return pushed, err
		}
		if yes, err := a.confirm(ctx, strings.Join(drops.Details, "\n")+"\nDrop them?"); !yes {
			return pushed, cmp.Or(err, errors.New("the branch was not pushed"))
		}
		// A yes covers these two commits, and none that come later.
		options.Commit = pushed.Commit
		options.Drop = append(options.Drop, drops.Tip)
	}
}

// recursionFlag is a value that git takes for --recurse-submodules.
type recursionFlag struct{ value *string }

func (f recursionFlag) String() string { return *f.value }

func (recursionFlag) Type() string { return "string" }

func (f recursionFlag) Set(value string) error {
	*f.value = value
	return box.CheckRecursion(value)
}

func recurseFlag(cmd *cobra.Command, value *string) {
	cmd.Flags().Var(recursionFlag{value}, "recurse-submodules", "`mode` for submodules: check, on-demand, only or no (default push.recurseSubmodules)")
}
