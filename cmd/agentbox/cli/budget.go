package cli

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
)

func newBudget(con *console) *cobra.Command {
	return &cobra.Command{
		Use: "budget BOX TOKENS|none", Short: "Set how many tokens a box may use in all",
		Example: "  agentbox budget fix-login 2m", Args: cobra.ExactArgs(2),
		RunE: runE(con, func(ctx context.Context, args []string) error {
			var tokens tokenCount
			if err := tokens.Set(args[1]); err != nil {
				return app.InputError{Err: err}
			}
			b, err := con.app.Find(args[0])
			if err != nil {
				return err
			}
			return con.sayResult(con.app.SetBudget(ctx, b, int64(tokens)))
		}),
	}
}

// tokenCount is a flag such as 250000, 250k or 1.5m.
type tokenCount int64

func (t *tokenCount) String() string { return strconv.FormatInt(int64(*t), 10) }
func (t *tokenCount) Type() string   { return "tokens" }

func (t *tokenCount) Set(value string) error {
	n, err := strconv.ParseFloat(strings.NewReplacer("none", "0", "k", "e3", "m", "e6").Replace(strings.ToLower(value)), 64)
	inRange := n == 0 || n >= 1 && n <= 1e15
	if err != nil || !inRange {
		return fmt.Errorf("a budget is a number of tokens such as 250000, 250k or 2m, or none, and not %q", value)
	}
	*t = tokenCount(math.Round(n))
	return nil
}
