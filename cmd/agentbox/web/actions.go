package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"agentbox/app"
)

// actionInput is the body of any action on a box.
type actionInput struct {
	app.Action
	// Since tells which of the box's questions an approve or a deny answers.
	Since time.Time
}

// outcome is the response to anything that changes a box. Its keys must not change.
type outcome struct {
	Message string `json:"message"`
	URL     string `json:"url,omitempty"`
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
}

func (s *Server) act(r *request) (any, error) {
	var in actionInput
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	in.Kind = app.ActionKind(r.PathValue("action"))
	isAnswer := in.Kind == app.ActApprove || in.Kind == app.ActDeny
	if isAnswer && !in.Since.Equal(r.report.Since) {
		return nil, statusError{error: errors.New("that is no longer what the box is asking"), status: http.StatusConflict}
	}
	// Finish the action even if the browser disconnects, as a phone's does when its screen turns off.
	result, err := s.App.Act(context.WithoutCancel(r.Context()), r.report, in.Action)
	if errors.Is(err, app.ErrUnknownAction) {
		return nil, errNoPage
	}
	return outcome{Message: result.String(), URL: result.URL}, err
}
