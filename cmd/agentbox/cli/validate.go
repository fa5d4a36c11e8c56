package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/internal/text"
	"agentbox/schema"
	"agentbox/teleport"
)

func newValidate(con *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate [FILE]",
		Short: "Check agentbox.yaml, and list every mistake in it",
		Example: `  agentbox validate
  agentbox validate --json ../api/agentbox.yaml`,
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, args []string) error {
		name, file, err := fileToValidate(ctx, args)
		problems, invalid := errors.AsType[schema.Problems](err)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return app.InputError{Err: err}
		case invalid && *asJSON:
			if err := con.printJSON(validation{Problems: problems, Notices: []string{}}); err != nil {
				return err
			}
			return exitCode(exitUsage)
		case err != nil:
			return err
		case *asJSON:
			return con.printJSON(validation{Valid: true, Problems: schema.Problems{}, Notices: orEmpty(file.Notices)})
		}
		con.sayEach(file.Notices)
		con.print("%s is valid: %s, %s, %s", name, text.Count(len(file.Tasks), "task"),
			text.Count(len(file.Services), "service"), text.Count(len(file.Carry), "carry entry"))
		return nil
	})
	return cmd
}

// validation is what validate --json prints. Its keys are a promise.
type validation struct {
	Valid    bool            `json:"valid"`
	Problems schema.Problems `json:"problems"`
	Notices  []string        `json:"notices"`
}

func fileToValidate(ctx context.Context, args []string) (name string, file *schema.File, err error) {
	if len(args) > 0 {
		file, err = schema.LoadFile(args[0])
		return args[0], file, err
	}
	project, err := teleport.Locate(ctx, ".")
	if err != nil {
		return "", nil, err
	}
	file, err = schema.Load(project.Root)
	if err == nil && !file.Exists {
		err = fmt.Errorf("%s has no %s\nRun `agentbox init` to draft one", project.Root, schema.FileName)
	}
	return schema.FileName, file, err
}
