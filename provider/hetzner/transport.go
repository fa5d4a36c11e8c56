package hetzner

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"agentbox/provider/internal/rest"
)

const (
	requestWait = time.Minute
	maxReply    = 16 << 20
	// These count the attempts at a request that fails, and at one that is rate-limited.
	maxFailures, maxLimited = 4, 8
)

var retryPause = hcloud.ExponentialBackoffWithOpts(hcloud.ExponentialBackoffOpts{Base: 250 * time.Millisecond, Multiplier: 2, Cap: 10 * time.Second})

// patientTransport waits out rate limits, and repeats after a failure only what is harmless to repeat.
type patientTransport struct{ next http.RoundTripper }

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for try := 1; ; try++ {
		response, err := t.send(request)
		pause := retryPause(try - 1)
		again := try < maxFailures && request.Method != http.MethodPost
		switch {
		case err != nil:
		case response.StatusCode == http.StatusTooManyRequests:
			// RateLimit-Reset is when all requests are back, up to an hour away. One is back each second.
			asked, _ := rest.RetryAfter(response.Header)
			pause = max(pause, time.Second, asked)
			again = try < maxLimited
		case response.StatusCode >= http.StatusInternalServerError:
			asked, _ := rest.RetryAfter(response.Header)
			pause = max(pause, asked)
		default:
			again = false
		}
		if !again || pause > requestWait {
			return response, err
		}
		if err := rest.Sleep(request.Context(), pause); err != nil {
			return nil, err
		}
	}
}

// send reads the whole reply, so that one which breaks off counts as a failure.
func (t patientTransport) send(request *http.Request) (response *http.Response, err error) {
	ctx, cancel := context.WithTimeout(request.Context(), requestWait)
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
