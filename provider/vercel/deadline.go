package vercel

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"agentbox/provider/internal/rest"
)

// The longest sessions that the plans allow. Each session starts with the shorter, which all plans accept.
const (
	hobbySession = 45 * time.Minute
	paidSession  = 24 * time.Hour
)

func (m machine) deadline() time.Time {
	return time.UnixMilli(cmp.Or(m.Sandbox.ExpiresAt, m.Session.RequestedAt+m.Session.Timeout))
}

// extend reads the deadline before each attempt, because Vercel adds to it: a blind retry would count twice.
func (a api) extend(ctx context.Context, id string, until time.Time) (time.Time, error) {
	const attempts = 2
	var err error
	for attempt := 0; ; attempt++ {
		m, findErr := a.awaitRunning(ctx, id)
		if findErr != nil {
			return time.Time{}, findErr
		}
		room := paidSession - time.Duration(m.Session.Timeout)*time.Millisecond
		if !until.After(m.deadline()) || room < time.Second {
			return m.deadline(), nil
		}
		if attempt == attempts {
			return m.deadline(), err
		}
		more := min(until.Sub(m.deadline()), room).Truncate(time.Second) + time.Second
		body := object{"duration": min(more, room).Milliseconds()}
		err = a.do(ctx, rest.Request{Method: http.MethodPost, Path: m.Session.path() + "/extend-timeout", Body: body}, nil)
		if errorCode(err) == "sandbox_timeout_invalid" {
			return m.deadline(), nil
		} else if err != nil && !rest.Uncertain(err) && !sessionOver(err) {
			return time.Time{}, err
		}
	}
}
