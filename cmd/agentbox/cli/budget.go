package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/internal/store"
)

var errUncounted = usagef("a budget cannot hold for an agent that calls its model itself, since the relay does not see its tokens")

func newBudget(con *console) *cobra.Command {
	return &cobra.Command{
		Use: "budget BOX TOKENS|none", Short: "Set how many tokens a box may use in all",
		Example: "  agentbox budget fix-login 2m", Args: cobra.ExactArgs(2), ValidArgsFunction: completeBoxes,
		RunE: runE(con, func(ctx context.Context, args []string) error {
			var tokens tokenCount
			if err := tokens.Set(args[1]); err != nil {
				return usageError{error: err}
			}
			b, err := con.app.Find(args[0])
			if err != nil {
				return err
			} else if err := con.checkBudget(b, int64(tokens)); err != nil {
				return err
			}
			resumed, err := con.app.Tasks.SetBudget(ctx, b.ID, int64(tokens))
			if err != nil {
				return err
			}
			said := fmt.Sprintf("Box %s may use %d tokens in all.", b.Name, tokens)
			if tokens == 0 {
				said = fmt.Sprintf("Box %s has no budget.", b.Name)
			}
			if resumed {
				said += " Its agent goes on."
			}
			con.say("%s", said)
			return nil
		}),
	}
}

// checkBudget refuses a budget that the box's agent would not be held to.
func (con *console) checkBudget(b store.Box, tokens int64) error {
	if tokens == 0 || b.Agent == nil {
		return nil
	}
	run, err := con.host.RunOf(b)
	if err == nil && !run.Counted() {
		return errUncounted
	}
	return err
}

// tokenCount is a flag such as 250000, 250k or 1.5m.
type tokenCount int64

func (t *tokenCount) String() string { return strconv.FormatInt(int64(*t), 10) }
func (t *tokenCount) Type() string   { return "tokens" }

func (t *tokenCount) Set(value string) error {
	n, err := strconv.ParseFloat(strings.NewReplacer("none", "0", "k", "e3", "m", "e6").Replace(strings.ToLower(value)), 64)
	if err != nil || !(n == 0 || n >= 1 && n <= 1e15) {
		return fmt.Errorf("a budget is a number of tokens such as 250000, 250k or 2m, or none, and not %q", value)
	}
	*t = tokenCount(math.Round(n))
	return nil
}
