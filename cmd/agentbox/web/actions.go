package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

// input is the body of any action on a box. Each reads its own fields.
type input struct {
	Text, Priority, Message, Title, Body, Service string
	Steer, Draft                                  bool
	// Since tells which of the box's questions is being answered.
	Since time.Time
	// State is that of the changes that were shown. Without it, an action is on the present ones.
	State string
	// Allow lists the commits that may be pushed although they hold secrets or change CI definitions.
	Allow []string
	conflictInput
}

type conflictInput struct {
	Repository string   `json:"repository"`
	Files      []string `json:"files"`
}

type outcome struct {
	Message string `json:"message"`
	URL     string `json:"url,omitempty"`
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
}

func said(err error, format string, args ...any) (outcome, error) {
	return outcome{Message: fmt.Sprintf(format, args...)}, err
}

// act is seen through even if the browser leaves, as a phone's does when its screen goes dark.
func (s *Server) act(r *request) (any, error) {
	var in input
	if err := r.decode(&in); err != nil {
		return nil, err
	}
	r.Request = r.WithContext(context.WithoutCancel(r.Context()))
	ctx := r.Context()
	f := s.Fleet
	b := r.report.Box
	switch action := r.PathValue("action"); action {
	case "send":
		if err := queue.CheckMessage(in.Text); err != nil {
			return nil, badRequest(err)
		} else if in.Steer {
			return said(f.Steer(ctx, b, in.Text), "Delivered to %s.", b.Name)
		}
		return said(f.Send(ctx, b, in.Text), "Sent to %s.", b.Name)
	case "approve", "deny":
		if !in.Since.Equal(r.report.Since) {
			return nil, refusal{error: errors.New("that is no longer what the box is asking"), status: http.StatusConflict}
		} else if action == "deny" {
			return said(f.Deny(ctx, r.report), "Denied %s.", b.Name)
		}
		return said(f.Approve(ctx, r.report), "Approved %s.", b.Name)
	case "dismiss":
		return said(f.Dismiss(ctx, b.ID), "Dismissed %s.", b.Name)
	case "priority":
		priority, err := queue.ParsePriority(in.Priority)
		if err != nil {
			return nil, badRequest(err)
		}
		return said(f.SetPriority(ctx, b.ID, priority), "The priority of %s is %s.", b.Name, priority)
	case "merge":
		merged, err := f.Merge(ctx, r.report, in.State)
		return said(err, "%s", merged)
	case "send-back":
		return said(f.SendBack(ctx, r.report, &work.Conflict{Path: in.Repository, Files: in.Files}), "Sent back to %s.", b.Name)
	case "stop":
		return said(f.Stop(ctx, b), "Stopped %s.", b.Name)
	case "destroy":
		remains, err := f.Destroy(ctx, b, false)
		return said(err, "Destroyed %s. %s", b.Name, remains.Where())
	default:
		if act := inBox[action]; act != nil {
			return wake(r, func(c *box.Connection) (outcome, error) { return act(ctx, c, in) })
		}
		return nil, errNoPage
	}
}

// inBox holds the actions that need the box awake.
var inBox = map[string]func(context.Context, *box.Connection, input) (outcome, error){
	"start": func(_ context.Context, c *box.Connection, _ input) (outcome, error) {
		return said(nil, "Started %s.", c.Box.Name)
	},
	"commit": func(ctx context.Context, c *box.Connection, in input) (outcome, error) {
		files, err := c.Commit(ctx, in.State, cmp.Or(in.Message, "Work of box "+c.Box.Name))
		return said(err, "Committed %s.", text.Count(files, "file"))
	},
	"push": func(ctx context.Context, c *box.Connection, in input) (outcome, error) {
		commit, notes, err := c.BeforePush(ctx, in.State, in.Repository)
		if err != nil {
			return outcome{}, err
		}
		push, err := c.Push(ctx, box.PushOptions{Repo: in.Repository, Commit: commit, Allow: in.Allow})
		return said(err, "%s", strings.Join(append([]string{push.String()}, notes...), " "))
	},
	"pull-request": func(ctx context.Context, c *box.Connection, in input) (outcome, error) {
		commit, notes, err := c.BeforePush(ctx, in.State, in.Repository)
		if err != nil {
			return outcome{}, err
		}
		url, err := c.OpenPullRequest(ctx, box.PullRequestOptions{Repo: in.Repository, Title: in.Title, Body: in.Body, Draft: in.Draft, Commit: commit, Allow: in.Allow})
		return outcome{Message: strings.Join(append([]string{"Opened a pull request."}, notes...), " "), URL: url}, err
	},
	"restart": func(ctx context.Context, c *box.Connection, in input) (outcome, error) {
		return said(c.Restart(ctx, in.Service), "Restarting %s.", cmp.Or(in.Service, "the services"))
	},
}
