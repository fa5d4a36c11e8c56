package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/agent"
)

type inboxView struct {
	// Rows need the user, and Busy are working or queued.
	Rows []queue.Report `json:"rows"`
	Busy []queue.Report `json:"busy"`
	// What a new task can have.
	Projects   []string `json:"projects"`
	Agents     []string `json:"agents"`
	Providers  []string `json:"providers"`
	Priorities []string `json:"priorities"`
}

func (s *Server) inbox(r *request) (any, error) {
	reports, err := s.Fleet.Attend(r.Context(), queue.All)
	if err != nil {
		return nil, err
	}
	settings, err := s.Fleet.Settings()
	v := inboxView{Rows: []queue.Report{}, Busy: []queue.Report{}, Projects: []string{}, Providers: box.Providers(), Priorities: queue.Priorities}
	offer(&v.Projects, append([]string{s.Project}, settings.RankedProjects...)...)
	for _, a := range agent.All {
		offer(&v.Agents, a.Name)
	}
	offer(&v.Agents, slices.Sorted(maps.Keys(settings.Agents))...)
	for _, report := range reports {
		offer(&v.Projects, report.Project)
		offer(&v.Providers, report.Provider)
		if queue.InInbox(report) {
			v.Rows = append(v.Rows, report)
		} else if !report.Settled() {
			v.Busy = append(v.Busy, report)
		}
	}
	return v, err
}

func offer(choices *[]string, more ...string) {
	for _, choice := range more {
		if choice != "" && !slices.Contains(*choices, choice) {
			*choices = append(*choices, choice)
		}
	}
}

func (s *Server) boxes(r *request) (any, error) { return s.Fleet.Attend(r.Context(), queue.All) }

// events sends one whenever the report of any box has changed.
func (s *Server) events(w http.ResponseWriter, r *request) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	var last []byte
	_ = s.Fleet.Watch(r.Context(), func() (bool, error) { // However it ends, the browser connects again.
		reports, err := s.Fleet.Reports(r.Context(), queue.All)
		now, _ := json.Marshal(reports)
		if err != nil || slices.Equal(now, last) {
			return false, err
		}
		last = now
		fmt.Fprint(w, "data: changed\n\n")
		return false, http.NewResponseController(w).Flush()
	})
	return nil
}

func (s *Server) fileTask(r *request) (any, error) {
	var in struct{ Prompt, Project, Agent, Model, Provider, Priority, Name string }
	if err := r.decode(&in); err != nil {
		return nil, err
	} else if err := queue.CheckMessage(in.Prompt); err != nil {
		return nil, badRequest(err)
	}
	order := queue.Order{Project: cmp.Or(in.Project, s.Project), Agent: in.Agent, Model: in.Model, Provider: in.Provider, Priority: in.Priority, Name: in.Name}
	if !filepath.IsAbs(order.Project) {
		return nil, badRequest(errors.New("the project is the whole path of a folder"))
	}
	options, _, err := s.Plan(r.Context(), order)
	if err != nil {
		return nil, badRequest(err)
	}
	b, err := s.Fleet.File(r.Context(), options, queue.Task{Prompt: in.Prompt})
	return outcome{Message: strings.TrimSpace("Queued " + b.Name + ". " + options.For.DescribeAccounts()), ID: b.ID, Name: b.Name}, err
}
