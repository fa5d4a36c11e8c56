package hetzner

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/internal/wait"
	"agentbox/provider/internal/rest"
)

const (
	requestTimeout = time.Minute
	maxReply       = 16 << 20
	// These limit the attempts at a request that fails, and at one that is rate-limited.
	maxFailures = 4
	maxLimited  = 8
)

var retryBackoff = hcloud.ExponentialBackoffWithOpts(hcloud.ExponentialBackoffOpts{Base: 250 * time.Millisecond, Multiplier: 2, Cap: 10 * time.Second})

// retryTransport waits out rate limits. After a failure, it retries every method but POST.
type retryTransport struct{ next http.RoundTripper }

func (t retryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for try := 1; ; try++ {
		response, err := t.send(request)
		pause := retryBackoff(try - 1)
		retry := try < maxFailures && request.Method != http.MethodPost
		switch {
		case err != nil:
		case response.StatusCode == http.StatusTooManyRequests:
			// Ignore RateLimit-Reset, which is when the whole quota is back, up to an hour away.
			// One request is back each second.
			asked, _ := rest.RetryAfter(response.Header)
			pause = max(pause, time.Second, asked)
			retry = try < maxLimited
		case response.StatusCode >= http.StatusInternalServerError:
			asked, _ := rest.RetryAfter(response.Header)
			pause = max(pause, asked)
		default:
			retry = false
		}
		if !retry || pause > requestTimeout {
			return response, err
		}
		if err := wait.Sleep(request.Context(), pause); err != nil {
			return nil, err
		}
	}
}

// send reads the whole reply, so that a truncated one counts as a failure.
func (t retryTransport) send(request *http.Request) (response *http.Response, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestTimeout)
	defer cancel()
	request = request.Clone(ctx)
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	if response, err = t.next.RoundTrip(request); err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReply))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
