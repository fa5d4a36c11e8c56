package rest

import (
	"agentbox/internal/wait"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// maxRetries follow the first attempt, after 1, 2 and 4 seconds unless the server sends Retry-After.
	maxRetries = 3
	maxWait    = 2 * time.Minute
)

func (c Client) doWithRetries(ctx context.Context, request Request) ([]byte, error) {
	sleep := c.Sleep
	if sleep == nil {
		sleep = wait.Sleep
	}
	repeatable := request.Repeatable || request.Method != http.MethodPost && request.Method != http.MethodPatch
	attemptCtx := ctx
	if request.Grace > 0 {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		var cancel context.CancelFunc
		attemptCtx, cancel = WithGrace(ctx, request.Grace)
		defer cancel()
	}
	for try := 0; ; try++ {
		reply, err := c.attempt(attemptCtx, request)
		retry := Status(err) == http.StatusTooManyRequests || repeatable && Uncertain(err)
		if !retry || try == maxRetries || attemptCtx.Err() != nil {
			return reply, err
		}
		pause := time.Second << try
		if httpErr, ok := errors.AsType[*Error](err); ok {
			if asked, ok := RetryAfter(httpErr.Header); ok {
				pause = asked
			}
		}
		if pause > maxWait {
			return nil, fmt.Errorf("%w; try again in %s", err, pause.Round(time.Second))
		}
		if interrupted := sleep(ctx, pause); interrupted != nil {
			return nil, fmt.Errorf("%w: %w", interrupted, err)
		}
	}
}

// RetryAfter is the longest wait that Retry-After asks for, with or without a suffix such as "-sandbox-create".
func RetryAfter(header http.Header) (pause time.Duration, asked bool) {
	for name := range header {
		if !strings.HasPrefix(name, "Retry-After") {
			continue
		}
		if seconds, err := strconv.ParseUint(header.Get(name), 10, 32); err == nil {
			pause = max(pause, time.Duration(seconds)*time.Second)
			asked = true
		} else if date, err := http.ParseTime(header.Get(name)); err == nil {
			pause = max(pause, time.Until(date))
			asked = true
		}
	}
	return pause, asked
}

// Poll calls check at once, and then less and less often, until it is done or fails, or ctx ends.
func Poll(ctx context.Context, check func() (done bool, err error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(pause*3/2, 2*time.Second) {
		if done, err := check(); done || err != nil {
			return err
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// WithGrace returns a context that is cancelled grace after ctx is. It lets a request that creates something finish
// after an interruption, so that the clean-up finds what was created.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { cancel(context.Cause(ctx)) }) })
	return extended, func() {
		stop()
		cancel(nil)
	}
}
