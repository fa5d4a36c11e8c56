package daytona

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"agentbox/provider/internal/rest"
)

// minutes converts an interval to Daytona's unit. It rounds up, since 0 means never.
func minutes(d time.Duration) int { return int(math.Ceil(d.Minutes())) }

// SetAutoStop relies on Daytona counting an open SSH channel, which the link is, as activity.
func (d *driver) SetAutoStop(ctx context.Context, id string, after time.Duration) error {
	a, err := d.api(ctx)
	if err != nil {
		return err
	}
	s, err := a.find(ctx, id)
	if err != nil {
		return err
	}
	if s.missing() {
		return errMissing
	}
	if s.AutoStopInterval == float64(minutes(after)) {
		return nil
	}
	path := fmt.Sprintf("%s/autostop/%d", s.path(), minutes(after))
	return a.do(ctx, rest.Request{Method: http.MethodPost, Path: path, Repeatable: true}, nil)
}
