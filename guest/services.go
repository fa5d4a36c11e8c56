package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"sync"

	"agentbox/guest/internal/files"
	"agentbox/guest/internal/proc"
	"agentbox/guest/supervisor"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/schema"
)

const (
	// teleportMarker exists once the teleport has filled the workspace.
	teleportMarker = link.StateDir + "/repositories.json"

	staleNotice = schema.FileName + " has changed since it was applied: run `agentbox-ctl reload` in the box"
)

// services runs the supervisor on the workspace's agentbox.yaml.
type services struct {
	*supervisor.Supervisor
	// reloading serialises reloads, so that an older version of the file is never applied after a newer one.
	reloading sync.Mutex
}

// supervise adds the supervisor's operations to ops, and starts the units if the workspace is already filled.
func supervise(ops link.Ops) *services {
	s := &services{Supervisor: supervisor.New(supervisor.Config{
		Workspace: link.Workspace, LogDir: link.LogDir, MarkerDir: files.TaskMarkers, BootDir: link.RunDir + "/tasks",
	})}
	guestapi.Reload.Handle(ops, func(context.Context, link.None) (guestapi.Reloaded, error) { return s.reload() })
	guestapi.Units.Handle(ops, s.report)
	guestapi.Wait.Handle(ops, s.wait)
	guestapi.ControlUnit.Handle(ops, func(ctx context.Context, request guestapi.UnitAction) (link.None, error) {
		return link.None{}, s.Control(ctx, request)
	})
	guestapi.Logs.HandleStream(ops, func(ctx context.Context, request guestapi.LogRequest, stream io.ReadWriter) (link.None, error) {
		return link.None{}, s.Logs(ctx, request, stream)
	})
	guestapi.Measure.Handle(ops, proc.Measure)

	if _, err := os.Stat(teleportMarker); !errors.Is(err, fs.ErrNotExist) {
		// The box is usable without its units, and status reports the error.
		if _, err := s.reload(); err != nil {
			slog.Warn("start the units", "error", err)
		}
	}
	return s
}

func (s *services) reload() (guestapi.Reloaded, error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	file, err := schema.Load(link.Workspace)
	if err != nil {
		return guestapi.Reloaded{}, err
	}
	return s.Apply(file)
}

func (s *services) report(context.Context, link.None) (guestapi.Supervision, error) {
	report := guestapi.Supervision{Units: s.Units()}
	if file, err := schema.Load(link.Workspace); err != nil {
		report.Problem = err.Error()
	} else if !s.Matches(file) {
		report.Problem = staleNotice
	}
	return report, nil
}

// wait fails if agentbox.yaml is invalid and no unit is named, since some units may then be missing.
func (s *services) wait(ctx context.Context, request guestapi.WaitRequest) (string, error) {
	if _, err := schema.Load(link.Workspace); err != nil && len(request.Units) == 0 {
		return "", fmt.Errorf("the box's %s cannot be used:\n%w", schema.FileName, err)
	}
	return s.Wait(ctx, request)
}
