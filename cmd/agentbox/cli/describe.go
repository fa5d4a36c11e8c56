package cli

import (
	"fmt"
	"strings"
	"time"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// boxView is a box as --json prints it. Its keys are a promise.
type boxView struct {
	Index    int       `json:"index,omitempty"`
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	State    string    `json:"state"`
	Provider string    `json:"provider"`
	Project  string    `json:"project"`
	Branch   string    `json:"branch"`
	Agent    string    `json:"agent"`
	Created  time.Time `json:"created"`
	Size     string    `json:"size,omitempty"`
	Location string    `json:"location,omitempty"`
	// Place is the engine, cluster or account, in its provider's own form.
	Place string `json:"place,omitempty"`
	// Idle is set for a box that is at rest because it had nothing to do.
	Idle bool `json:"idle,omitempty"`
}

// where is the provider, with the size and the location if they were chosen.
func (v boxView) where() string {
	return strings.Join(strings.Fields(box.JoinProvider(v.Provider, v.Place)+" "+v.Size+" "+v.Location), " ")
}

func describe(b store.Box) boxView {
	view := boxView{ID: b.ID, Name: b.Name, State: string(b.State), Provider: b.Provider, Project: b.Project, Created: b.Created}
	view.Size = b.Size
	view.Location = b.Location
	view.Idle = b.Idle != nil
	view.Branch = b.Branch()
	view.Place = b.Place
	if b.Agent != nil {
		view.Agent = b.Agent.Name
	}
	return view
}

// age is how long ago something was, in one unit.
func age(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(0, int(d.Seconds())))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}
