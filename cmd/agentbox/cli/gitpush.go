package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app/box"
	"agentbox/relay"
)

// push asks before a forced push drops commits that were never on the box's branch.
func (con *console) push(ctx context.Context, c *box.Connection, options box.PushOptions) (box.Pushed, error) {
	for {
		var pushed box.Pushed
		err := con.confirmingSensitive(ctx, &options.Allow, func() (err error) {
			pushed, err = c.Push(ctx, options)
			return err
		})
		drops, asks := errors.AsType[*relay.DropError](err)
		if !asks || !con.interactive() {
			return pushed, err
		}
		if yes, err := con.confirm(ctx, strings.Join(drops.Details, "\n")+"\nDrop them?"); !yes {
			return pushed, cmp.Or(err, errors.New("the branch was not pushed"))
		}
		// A yes covers these two commits, and none that come later.
		options.Commit = pushed.Commit
		options.Drop = append(options.Drop, drops.Tip)
	}
}

// confirmingSensitive runs push. If that is refused for secrets or CI definitions, it asks, adds the commit to allowed, and runs it again.
func (con *console) confirmingSensitive(ctx context.Context, allowed *[]string, push func() error) error {
	for {
		err := push()
		sensitive, asks := errors.AsType[*relay.SensitiveError](err)
		if !asks || !con.interactive() {
			return err
		}
		question := fmt.Sprintf("%s\nPush %.10s anyway?", strings.Join(sensitive.Details, "\n"), sensitive.Commit)
		if yes, err := con.confirm(ctx, question); !yes {
			return cmp.Or(err, errors.New("the branch was not pushed"))
		}
		*allowed = append(*allowed, sensitive.Commit)
	}
}

func allowFlag(cmd *cobra.Command, commits *[]string) {
	cmd.Flags().StringArrayVar(commits, "allow", nil, "push this `commit` though it brings a carried or env file, or changes CI definitions")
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
	cmd.Flags().Var(recursionFlag{value: value}, "recurse-submodules", "`mode` for submodules: check, on-demand, only or no (default push.recurseSubmodules)")
}
