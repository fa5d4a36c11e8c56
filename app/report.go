package app

import (
	"context"
	"fmt"

	"agentbox/app/box/doctor"
	"agentbox/internal/text"
	"agentbox/teleport"
)

// Report returns versions, settings and recent logs for a bug report, with no secret, prompt or file content.
// version is that of the program, and findings are those of Doctor.
func (ps Providers) Report(ctx context.Context, version string, findings []doctor.Finding) []doctor.Section {
	project, _ := teleport.Locate(ctx, ".") // Outside a project, the global settings apply.
	reporter := doctor.Reporter{Pool: ps.host.Providers, Version: version, Project: project.Root}
	switch status, err := Relay(ps).Status(ctx); {
	case err != nil:
		reporter.Relay = "does not answer"
	case status.PID == 0:
		reporter.Relay = status.State
	default:
		reporter.Relay = fmt.Sprintf("running for %s, linked to %s", text.Age(status.Started), text.Count(len(status.Linked), "box"))
	}
	return reporter.Report(ctx, findings)
}
