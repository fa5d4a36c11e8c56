package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
	"agentbox/schema"
)

func newValidate(con *console) *cobra.Command {
	cmd := withJSON(con, &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Check agentbox.yaml, and list every mistake in it",
		Example: `  agentbox validate
  agentbox validate --json ../api/agentbox.yaml`,
		Args: cobra.MaximumNArgs(1),
	})
	return onArgs(con, cmd, func(ctx context.Context, args []string) error {
		name := strings.Join(args, "")
		file, err := app.LoadProjectFile(ctx, name)
		problems, invalid := errors.AsType[schema.Problems](err)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return app.InputError{Err: err}
		case invalid && con.asJSON:
			if err := con.printJSON(validation{Problems: problems, Notices: []string{}}); err != nil {
				return err
			}
			return exitCode(exitUsage)
		case err != nil:
			return err
		case con.asJSON:
			return con.printJSON(validation{Valid: true, Problems: schema.Problems{}, Notices: orEmpty(file.Notices)})
		}
		con.sayEach(file.Notices)
		con.print("%s is valid: %s, %s, %s", cmp.Or(name, schema.FileName), text.Count(len(file.Tasks), "task"),
			text.Count(len(file.Services), "service"), text.Count(len(file.Carry), "carry entry"))
		return nil
	})
}

// validation is what validate --json prints. Its keys must not change.
type validation struct {
	Valid    bool            `json:"valid"`
	Problems schema.Problems `json:"problems"`
	Notices  []string        `json:"notices"`
}
