package hetznersim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"
)

// startAction locks a server and returns a running action.
// work runs outside the lock, and then finish inside it. Each may be nil. finish returns an error code, or "" for success.
func (c *Cloud) startAction(s *server, command string, work func() error, finish func() string) *schema.Action {
	action := &schema.Action{ID: c.newID(), Command: command, Status: "running", Started: time.Now()}
	c.actions = append(c.actions, action)
	s.Locked = true
	c.background.Go(func() {
		var code string
		if work != nil {
			if err := work(); err != nil {
				c.t.Errorf("%s on a simulated server: %v", command, err)
				code = "action_failed"
			}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if finish != nil {
			code = cmp.Or(code, finish())
		}
		action.Status = "success"
		action.Progress = 100
		action.Finished = new(time.Now())
		s.Locked = false
		if code != "" {
			action.Status = "error"
			action.Error = &schema.ActionError{Code: code, Message: "the action failed"}
		}
	})
	return action
}

func (c *Cloud) listActions(r *http.Request) (any, *apiError) {
	ids := r.URL.Query()["id"]
	if len(ids) == 0 {
		return nil, &apiError{status: http.StatusGone, code: "deprecated_api_endpoint"}
	}
	return page(r, "actions", c.actions, func(a *schema.Action) bool { return slices.Contains(ids, strconv.FormatInt(a.ID, 10)) })
}
