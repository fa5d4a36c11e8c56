package supervisor

import (
	"context"
	"fmt"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/schema"
)

// Control starts, stops or restarts a unit. It waits for processes to stop, but not for new ones to be ready.
func (s *Supervisor) Control(ctx context.Context, request guestapi.UnitAction) error {
	if err := s.applyAction(request); err != nil {
		return err
	}
	return s.await(ctx, func() bool { return len(s.stopping) == 0 })
}

func (s *Supervisor) applyAction(request guestapi.UnitAction) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.checkCanStart(); err != nil {
		return err
	}
	if request == (guestapi.UnitAction{Action: guestapi.Restart}) {
		for _, u := range s.units {
			if u.spec.service != nil && u.run != nil {
				s.launch(u, onRequest)
			}
		}
		return nil
	}
	u, err := s.find(request.Unit)
	if err != nil {
		return err
	}
	forTask := request.Action == guestapi.RunTask || request.Action == guestapi.ForceTask
	switch {
	case forTask && u.spec.task == nil:
		return fmt.Errorf("%s is a service, not a task\nIn the box, run `agentbox-ctl restart %[1]s`", u.name)
	case !forTask && u.spec.task != nil:
		return fmt.Errorf("%s is a task, not a service\nIn the box, run `agentbox-ctl run-task %[1]s`", u.name)
	}
	switch request.Action {
	case guestapi.Stop:
		s.stopUnit(u, "stopped on request")
	case guestapi.Restart:
		s.launch(u, onRequest)
	case guestapi.ForceTask:
		s.launch(u, forced)
	case guestapi.Start, guestapi.RunTask:
		if u.run == nil || u.failing() || forTask && u.isUp() {
			s.launch(u, onRequest)
		}
	default:
		return fmt.Errorf("the supervisor cannot %q a unit", request.Action)
	}
	return nil
}

// find returns the named unit, or an error that lists the valid names. The caller holds the lock.
func (s *Supervisor) find(name string) (*unit, error) {
	if u := s.units[name]; u != nil {
		return u, nil
	}
	return nil, fmt.Errorf("there is no task or service named %q: %s", name, s.describeNames())
}

func (s *Supervisor) describeNames() string {
	var names []string
	for _, u := range s.sorted() {
		names = append(names, u.name)
	}
	if len(names) == 0 {
		return "this box has none\nAdd them to " + schema.FileName + ", and run `agentbox-ctl reload` in the box"
	}
	return "this box has " + strings.Join(names, ", ")
}
