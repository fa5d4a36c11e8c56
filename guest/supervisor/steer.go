package supervisor

import (
	"context"
	"fmt"
	"strings"

	"agentbox/internal/guestapi"
	"agentbox/schema"
)

// Steer carries out an order. It waits for what it stops, and not for what it starts.
func (s *Supervisor) Steer(ctx context.Context, order guestapi.UnitAction) error {
	if err := s.give(order); err != nil {
		return err
	}
	return s.await(ctx, func() bool { return len(s.retiring) == 0 })
}

func (s *Supervisor) give(order guestapi.UnitAction) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.refusal(); err != nil {
		return err
	}
	if order == (guestapi.UnitAction{Action: guestapi.Restart}) {
		for _, u := range s.units {
			if u.spec.service != nil && u.run != nil {
				s.launch(u, ordered)
			}
		}
		return nil
	}
	u, err := s.find(order.Unit)
	if err != nil {
		return err
	}
	forTask := order.Action == guestapi.RunTask || order.Action == guestapi.ForceTask
	switch {
	case forTask && u.spec.task == nil:
		return fmt.Errorf("%s is a service, not a task\nIn the box, run `agentbox-ctl restart %[1]s`", u.name)
	case !forTask && u.spec.task != nil:
		return fmt.Errorf("%s is a task, not a service\nIn the box, run `agentbox-ctl run-task %[1]s`", u.name)
	}
	switch order.Action {
	case guestapi.Stop:
		s.halt(u, "stopped on request")
	case guestapi.Restart:
		s.launch(u, ordered)
	case guestapi.ForceTask:
		s.launch(u, forced)
	case guestapi.Start, guestapi.RunTask:
		if u.run == nil || u.troubled() || forTask && u.up() {
			s.launch(u, ordered)
		}
	default:
		return fmt.Errorf("the supervisor cannot %q a unit", order.Action)
	}
	return nil
}

// find explains a name that is no unit's. The caller holds the lock.
func (s *Supervisor) find(name string) (*unit, error) {
	if u := s.units[name]; u != nil {
		return u, nil
	}
	return nil, fmt.Errorf("there is no task or service named %q: %s", name, s.choices())
}

func (s *Supervisor) choices() string {
	var names []string
	for _, u := range s.sorted() {
		names = append(names, u.name)
	}
	if len(names) == 0 {
		return "this box has none\nAdd them to " + schema.FileName + ", and run `agentbox-ctl reload` in the box"
	}
	return "this box has " + strings.Join(names, ", ")
}
