package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box/doctor"
)

func newDoctor(con *console) *cobra.Command {
	var name string
	cmd := withJSON(con, &cobra.Command{
		Use:     "doctor",
		Short:   "Check that this machine can make boxes",
		Example: "  agentbox doctor -p local",
		Args:    cobra.NoArgs,
	})
	providerFlag(cmd, &name)
	return onArgs(con, cmd, func(ctx context.Context, _ []string) error {
		findings, err := con.app.Providers.Doctor(ctx, name)
		if err != nil {
			return err
		}
		err = printFindings(con, findings)
		if err == nil && app.AnyFailed(findings) {
			return exitCode(exitFailure)
		}
		return err
	})
}

func printFindings(con *console, findings []doctor.Finding) error {
	var rows [][]string
	for _, f := range findings {
		row := []string{string(f.State), f.Name}
		for line := range strings.SplitSeq(f.Detail, "\n") {
			rows = append(rows, append(row, line))
			row = []string{"", ""}
		}
	}
	return con.printTableOrJSON(findings, rows)
}
