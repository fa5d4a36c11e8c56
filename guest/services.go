package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"

	"agentbox/guest/supervisor"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/schema"
)

const (
	// controlSocket gives agentbox-ctl the operations that the host has, and so nothing that the box's user lacks.
	controlSocket = link.RunDir + "/control.sock"
	// filledMark exists once the teleport has brought the project.
	filledMark = link.StateDir + "/repositories.json"

	staleNotice = schema.FileName + " has changed since it was applied: run `agentbox-ctl reload` in the box"
)

// services joins the supervisor to the workspace's agentbox.yaml.
type services struct {
	*supervisor.Supervisor
	// reloading keeps an older reading of the file from being applied over a newer one.
	reloading sync.Mutex
}

// supervise adds the supervisor's operations, and starts the units of a box that has its project.
func supervise(ops link.Ops) *services {
	s := &services{Supervisor: supervisor.New(supervisor.Config{
		Workspace: link.Workspace, LogDir: link.LogDir, MarkerDir: markerDir, BootDir: link.RunDir + "/tasks",
	})}
	guestapi.Reload.Handle(ops, func(context.Context, link.None) (guestapi.Reloaded, error) { return s.reload() })
	guestapi.Units.Handle(ops, s.report)
	guestapi.Wait.Handle(ops, s.wait)
	guestapi.Steer.Handle(ops, func(ctx context.Context, order guestapi.UnitAction) (link.None, error) {
		return link.None{}, s.Steer(ctx, order)
	})
	guestapi.Logs.HandleStream(ops, func(ctx context.Context, request guestapi.LogRequest, stream io.ReadWriter) (link.None, error) {
		return link.None{}, s.Logs(ctx, request, stream)
	})
	guestapi.Measure.Handle(ops, measure)
	guestapi.Idleness.Handle(ops, s.idleness)

	if _, err := os.Stat(filledMark); !errors.Is(err, fs.ErrNotExist) {
		// The box is of use without its units, and status says why it has none.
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
	} else if !s.Follows(file) {
		report.Problem = staleNotice
	}
	return report, nil
}

// wait does not call a box ready whose units may be missing because its file is invalid.
func (s *services) wait(ctx context.Context, request guestapi.WaitRequest) (string, error) {
	if _, err := schema.Load(link.Workspace); err != nil && len(request.Units) == 0 {
		return "", fmt.Errorf("the box's %s cannot be used:\n%w", schema.FileName, err)
	}
	return s.Wait(ctx, request)
}

func listenForControl() (net.Listener, error) {
	if err := os.RemoveAll(controlSocket); err != nil {
		return nil, err
	}
	return net.Listen("unix", controlSocket)
}

// callMain performs an operation in the box's main process.
func callMain[In, Out any](ctx context.Context, op link.Op[In, Out], in In) (out Out, err error) {
	client, err := dialMain(ctx)
	if err != nil {
		return out, err
	}
	defer client.Close()
	return op.Call(ctx, client, in)
}

func dialMain(ctx context.Context) (*link.Client, error) {
	conn, err := net.Dial("unix", controlSocket)
	if err != nil {
		return nil, fmt.Errorf("the box's main process does not answer: %w\nThis command works only inside a running box", err)
	}
	return link.NewClient(ctx, conn)
}
