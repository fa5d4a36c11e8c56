package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"time"

	"agentbox/internal/text"
	"agentbox/internal/wait"
	"agentbox/schema"
)

const (
	// attemptTimeout leaves a dev server the time to compile its first page.
	attemptTimeout = 30 * time.Second
	minInterval    = 10 * time.Millisecond
	// minOpenTime is how long a connection to a container's port must stay open for the probe to pass.
	minOpenTime = 100 * time.Millisecond
	// maxLine is how much of the end of a line log_match sees.
	maxLine = 64 << 10
)

var (
	colour = text.LazyRegexp(`\x1b\[[0-9;?]*[A-Za-z]`)
	// probeClient accepts any certificate: it sends nothing secret, and dev servers sign their own.
	probeClient = &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
)

// probe checks whether a service's process is ready. Probe is nil if the service has no ready_when.
type probe struct {
	*schema.Probe
	// output must receive everything that the process writes.
	output  io.Writer
	matched chan struct{}
	// proxied is set for a port that the Docker engine opens before the container listens.
	proxied bool
}

func newProbe(service *schema.Service) (*probe, error) {
	p := &probe{Probe: service.ReadyWhen, output: io.Discard, proxied: service.Image != nil}
	if p.Probe != nil && p.LogMatch != "" {
		pattern, err := regexp.Compile(p.LogMatch)
		if err != nil {
			return nil, fmt.Errorf("log_match: %w", err)
		}
		p.matched = make(chan struct{})
		p.output = &matcher{pattern: pattern, matched: p.matched}
	}
	return p, nil
}

func (p *probe) description() string {
	switch {
	case p.LogMatch != "":
		return "output that matches /" + p.LogMatch + "/"
	case p.HTTP == "":
		return fmt.Sprint("port ", p.Port)
	case p.ExpectStatus != 0:
		return fmt.Sprintf("status %d from %s", p.ExpectStatus, p.HTTP)
	}
	return "status 2xx from " + p.HTTP
}

// await returns nil when the probe passes. If ctx ends first, it returns the last failure.
func (p *probe) await(ctx context.Context) error {
	if p.LogMatch != "" {
		select {
		case <-p.matched:
			return nil
		case <-ctx.Done():
			return errors.New("no line matched")
		}
	}
	last := errors.New("no answer")
	for {
		err := p.attempt(ctx)
		if err == nil {
			return nil
		}
		// A timeout says less than the previous error, so keep that one.
		if !os.IsTimeout(err) {
			last = err
		}
		if wait.Sleep(ctx, max(milliseconds(p.IntervalMs), minInterval)) != nil {
			return last
		}
	}
}

func (p *probe) attempt(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if p.HTTP != "" {
		return p.fetch(ctx)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(cmp.Or(p.Host, "localhost"), strconv.Itoa(p.Port)))
	if err != nil {
		return err
	}
	defer conn.Close()
	if !p.proxied {
		return nil
	}
	if err := conn.SetReadDeadline(time.Now().Add(minOpenTime)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil && !os.IsTimeout(err) {
		return errors.New("nothing listens in the container")
	}
	return nil
}

func (p *probe) fetch(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.HTTP, nil)
	if err != nil {
		return err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defaultOK := p.ExpectStatus == 0 && response.StatusCode/100 == 2
	if defaultOK || response.StatusCode == p.ExpectStatus {
		return nil
	}
	return fmt.Errorf("it answered %s", response.Status)
}

// matcher closes matched at the first line, complete or not, that matches the pattern once its colours are removed.
type matcher struct {
	pattern *regexp.Regexp
	matched chan<- struct{}
	line    []byte
}

func (m *matcher) Write(output []byte) (int, error) {
	for piece := range bytes.Lines(output) {
		if m.pattern == nil {
			break
		}
		m.line = append(m.line, piece...)
		m.line = m.line[max(0, len(m.line)-maxLine):]
		if m.pattern.Match(colour().ReplaceAll(bytes.TrimRight(m.line, "\r\n"), nil)) {
			close(m.matched)
			m.pattern = nil
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			m.line = m.line[:0]
		}
	}
	return len(output), nil
}
