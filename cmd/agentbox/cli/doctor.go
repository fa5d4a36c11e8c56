package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentbox/app"
	"agentbox/app/box/doctor"
)

func newDoctor(con *console) *cobra.Command {
	var name string
	cmd := &cobra.Command{Use: "doctor", Short: "Check that this machine can make boxes", Example: "  agentbox doctor -p local", Args: cobra.NoArgs}
	providerFlag(cmd, &name)
	asJSON := jsonFlag(cmd)
	cmd.RunE = runE(con, func(ctx context.Context, _ []string) error {
		if err := app.CheckProvider(name); err != nil {
			return err
		}
		findings := con.app.Providers.Doctor(ctx, name)
		err := printFindings(con, findings, *asJSON)
		if err == nil && anyFailed(findings) {
			return exitCode(exitFailure)
		}
		return err
	})
	return cmd
}

func anyFailed(findings []doctor.Finding) bool {
	return slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.State == doctor.Failure })
}

func printFindings(con *console, findings []doctor.Finding, asJSON bool) error {
	if asJSON {
		return con.printJSON(findings)
	}
	var rows [][]string
	for _, f := range findings {
		row := []string{string(f.State), f.Name}
		for line := range strings.SplitSeq(f.Detail, "\n") {
			rows = append(rows, append(row, line))
			row = []string{"", ""}
		}
	}
	return con.printTable(rows)
}
