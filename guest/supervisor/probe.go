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

	"agentbox/schema"
)

const (
	// attemptTimeout leaves a dev server the time to compile its first page.
	attemptTimeout = 30 * time.Second
	leastInterval  = 10 * time.Millisecond
	// hangUpWindow is how long a container's port must stay open to count.
	hangUpWindow = 100 * time.Millisecond
	// maxLine is how much of the end of a line log_match sees.
	maxLine = 64 << 10
)

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	// prober sends nothing secret, and a dev server's certificate is its own.
	prober = &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
)

// probe tells when one process of a service is ready. Probe is nil for a service that has none.
type probe struct {
	*schema.Probe
	// output is to be given all that the process writes.
	output  io.Writer
	matched chan struct{}
	// proxied marks a port that the engine opens before the container listens.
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

func (p *probe) goal() string {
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

// await returns when the probe passes or, once ctx ends, why it last did not.
func (p *probe) await(ctx context.Context) error {
	if p.LogMatch != "" {
		select {
		case <-p.matched:
			return nil
		case <-ctx.Done():
			return errors.New("no line did")
		}
	}
	last := errors.New("no answer")
	for {
		err := p.attempt(ctx)
		if err == nil {
			return nil
		}
		// An attempt that was cut short says less than the one before it.
		if !os.IsTimeout(err) {
			last = err
		}
		if !sleep(ctx, max(milliseconds(p.IntervalMs), leastInterval)) {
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
	if err := conn.SetReadDeadline(time.Now().Add(hangUpWindow)); err != nil {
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
	response, err := prober.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == p.ExpectStatus || p.ExpectStatus == 0 && response.StatusCode/100 == 2 {
		return nil
	}
	return fmt.Errorf("it answered %s", response.Status)
}

// matcher closes matched at the first line, ended or not, that has the pattern once its colours are gone.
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
		if m.pattern.Match(colour.ReplaceAll(bytes.TrimRight(m.line, "\r\n"), nil)) {
			close(m.matched)
			m.pattern = nil
		}
		if bytes.HasSuffix(piece, []byte("\n")) {
			m.line = m.line[:0]
		}
	}
	return len(output), nil
}
