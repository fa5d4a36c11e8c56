package daytona

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"agentbox/internal/text"
	"agentbox/provider"
	"agentbox/provider/internal/rest"
)

const (
	// patience bounds the wait for a change of state. Building an image is the slowest.
	patience = 30 * time.Minute
	// landing is how long a request that makes something may go on after an interruption.
	landing = 10 * time.Second
	// settling gives a request whose answer was lost the time to take effect.
	settling = time.Second
)

// api is the driver with one login, for the length of one operation.
type api struct {
	*driver
	as     login
	client rest.Client
}

func (d *driver) apiFor(l login) api {
	client := rest.Client{Base: l.base, Token: l.token, Header: http.Header{}, Sleep: d.sleep}
	if l.organization != "" {
		client.Header.Set("X-Daytona-Organization-ID", l.organization)
	}
	return api{driver: d, as: l, client: client}
}

func (a api) get(ctx context.Context, path string, query url.Values, out any) error {
	return a.do(ctx, rest.Request{Method: http.MethodGet, Path: path, Query: query}, out)
}

func (a api) do(ctx context.Context, request rest.Request, out any) error {
	err := a.client.Do(ctx, request, out)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return a.explain(err)
}

// once makes a POST that must not be carried out twice. After an unclear answer, it asks made before it tries again.
func (a api) once(ctx context.Context, path string, body any, made func() (bool, error)) error {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		err := a.land(ctx, path, body)
		if !rest.Uncertain(err) && rest.Status(err) != http.StatusConflict {
			return err
		}
		if interrupted := a.sleep(ctx, settling); interrupted != nil {
			return interrupted
		}
		if done, lookErr := made(); lookErr != nil {
			return errors.Join(err, lookErr)
		} else if done {
			return nil
		} else if attempt == attempts {
			return err
		}
	}
}

// land makes a POST that an interruption lets arrive, so that the clean-up finds what it made.
func (a api) land(ctx context.Context, path string, body any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	late, cancel := rest.Outlast(ctx, landing)
	defer cancel()
	a.client.Sleep = func(_ context.Context, d time.Duration) error { return a.sleep(ctx, d) }
	return a.do(late, rest.Request{Method: http.MethodPost, Path: path, Body: body}, nil)
}

// explain adds the cause and the remedy to what the server said.
func (a api) explain(err error) error {
	status := rest.Status(err)
	said := strings.ToLower(err.Error())
	switch {
	case status == 0 && rest.Uncertain(err):
		return unavailable(fmt.Errorf("no answer from Daytona: %w\nCheck your connection, and https://status.daytona.io", err))
	case status == http.StatusUnauthorized:
		return unavailable(fmt.Errorf("the token from %s was refused by Daytona: %w\nMake a key at %s, and run `agentbox daytona login`", a.as.source, err, keysPage))
	case status == http.StatusTooManyRequests:
		return fmt.Errorf("too many requests to Daytona: %w\nWait a minute, and try again", err)
	case strings.Contains(said, "limit exceeded"):
		return fmt.Errorf("the Daytona account is out of quota: %w\nDestroy a box, choose a smaller --size, or raise the limits at https://app.daytona.io/dashboard/limits", err)
	case strings.Contains(said, "no available runner"):
		return fmt.Errorf("there is no capacity at Daytona just now: %w\nTry again later, or with another --location or a smaller --size", err)
	case status/100 == 4 && strings.Contains(said, "region"):
		return fmt.Errorf("the location was refused by Daytona: %w\nChoose another --location, such as us or eu", err)
	case status == http.StatusForbidden:
		return fmt.Errorf("the token from %s may not do this at Daytona: %w\nIt needs to write and delete sandboxes and snapshots: make such a key at %s, and run `agentbox daytona login`", a.as.source, err, keysPage)
	}
	return err
}

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", provider.ErrUnavailable, err)
}

func gone(err error) bool { return rest.Status(err) == http.StatusNotFound }

// busy is a refusal that passes once the change of state under way has ended.
func busy(err error) bool {
	status := rest.Status(err)
	return status == http.StatusConflict || status == http.StatusBadRequest && strings.Contains(err.Error(), "in progress")
}

// await polls until check is done.
func await(ctx context.Context, check func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("half an hour was not enough for Daytona: see its dashboard"))
	defer cancel()
	return rest.Poll(ctx, func() (bool, error) { return check(ctx) })
}

// quote makes the server's or a machine's words fit to print.
func quote(words string) string { return text.Line(fmt.Sprintf("%.500s", words)) }
