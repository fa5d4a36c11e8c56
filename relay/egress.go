package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/network"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

const (
	egressDialTimeout = 30 * time.Second
	egressIdleTimeout = 30 * time.Second
	maxIdleEgress     = 16
	maxEgressHeaders  = 256 << 10
)

var errNotPublic = errors.New("its address is not a public one")

// egress is the HTTP proxy of one box. A box with a route of its own may use it only for the endpoints that the user named.
type egress struct {
	box  func() (store.Box, error)
	dial func(ctx context.Context, reach network.Reach, address string) (net.Conn, error)
	log  *trafficLog
	// pools keep a connection from serving a request that could not have dialled it.
	pools map[network.Reach]*http.Transport
}

func (c *connection) egress() *egress {
	return newEgress(c.Store.Follow(c.id), func(target, outcome, reason string) { c.record(store.Traffic, "network", target, outcome, reason) })
}

func newEgress(box func() (store.Box, error), record func(target, outcome, reason string)) *egress {
	e := &egress{box: box, dial: dialWithin, log: newTrafficLog(record), pools: map[network.Reach]*http.Transport{}}
	for _, reach := range []network.Reach{network.Public, network.Nearby, network.Private, network.Anywhere} {
		e.pools[reach] = &http.Transport{
			DialContext:        func(ctx context.Context, _, address string) (net.Conn, error) { return e.dial(ctx, reach, address) },
			DisableCompression: true, MaxIdleConns: maxIdleEgress, IdleConnTimeout: egressIdleTimeout,
			TLSHandshakeTimeout: egressDialTimeout, MaxResponseHeaderBytes: maxEgressHeaders,
		}
	}
	return e
}

// dialWithin judges each address as it is dialled, so no name can be made to resolve to something else in between.
func dialWithin(ctx context.Context, reach network.Reach, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: egressDialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		own, err := network.OwnNetworks()
		if err != nil {
			return err
		}
		target, err := netip.ParseAddrPort(resolved)
		if err == nil && !reach.Includes(target.Addr(), own) {
			return errNotPublic
		}
		return err
	}}
	return dialer.DialContext(ctx, "tcp", address)
}

func (e *egress) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	box, err := e.box()
	if err != nil {
		slog.Warn("read a box's network policy", "error", err)
		answerProxy(w, request, http.StatusServiceUnavailable, "the host cannot read this box's record. `agentbox status` on the host says why")
		return
	}
	policy := box.Network
	why := "the box's network is " + string(policy.Mode)
	if !box.Proxied() {
		policy.Mode = network.None
		why = "this box reaches the internet by itself, not through the host"
	}
	target, err := network.ParseTarget(request.URL.Scheme, request.URL.Host)
	if err != nil {
		e.log.add("(malformed)", "refused", err.Error())
		answerProxy(w, request, http.StatusBadRequest, "the proxy cannot use this target: "+err.Error())
		return
	}
	t := trip{egress: e, w: w, request: request, boxName: box.Name, target: target, reach: policy.Reach(target)}
	switch {
	case t.reach == network.Nowhere:
		t.refuse(why, target.String())
	case request.Method == http.MethodConnect:
		t.tunnel()
	default:
		t.forward()
	}
}

// trip is one request to the proxy, for a target that has been judged.
type trip struct {
	*egress
	w       http.ResponseWriter
	request *http.Request
	boxName string
	target  network.Endpoint
	reach   network.Reach
}

func (t trip) tunnel() {
	server, err := t.dial(t.request.Context(), t.reach, t.target.String())
	if err != nil {
		t.fail(err)
		return
	}
	defer server.Close()
	defer context.AfterFunc(t.request.Context(), func() { _ = server.Close() })()
	t.log.add(t.target.String(), "allowed", "")
	if box, err := link.Hijack(t.w, http.StatusOK); err == nil {
		link.Splice(box, server)
	}
}

func (t trip) forward() {
	proxy := httputil.ReverseProxy{
		Transport:     t.pools[t.reach],
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			// A Host of the box's choosing would reach any other site on the same server.
			r.Out.Host, r.Out.URL.Host, r.Out.URL.RawQuery = r.In.URL.Host, t.target.String(), r.In.URL.RawQuery
		},
		ModifyResponse: func(*http.Response) error {
			t.log.add(t.target.String(), "allowed", "")
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { t.fail(err) },
	}
	proxy.ServeHTTP(t.w, t.request)
}

func (t trip) fail(err error) {
	if errors.Is(err, errNotPublic) && t.reach == network.Private {
		t.refuse("its address is link-local or a cloud's own, which no name allows", "ADDRESS:PORT")
		return
	} else if errors.Is(err, errNotPublic) {
		t.refuse(errNotPublic.Error(), t.target.String())
		return
	}
	// Other errors may quote the server, and so the request's path.
	reason := "the exchange broke off"
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		reason = failure.Err.Error()
	}
	t.log.add(t.target.String(), "failed", reason)
	answerProxy(t.w, t.request, http.StatusBadGateway, fmt.Sprintf("the host could not reach %s: %v", t.target, err))
}

func (t trip) refuse(reason, endpoint string) {
	t.log.add(t.target.String(), "refused", reason)
	answerProxy(t.w, t.request, http.StatusForbidden, fmt.Sprintf("%s is refused: %s. The user can allow it on the host with `%s`",
		t.target, reason, network.AllowCommand(t.boxName, endpoint)))
}

// answerProxy also puts the message in a tunnel's status line, which is all that most clients show.
func answerProxy(w http.ResponseWriter, request *http.Request, status int, message string) {
	message = "agentbox: " + text.Line(message)
	if request.Method == http.MethodConnect {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%[2]s\n", status, message, len(message)+1)
			return
		}
	}
	http.Error(w, message, status)
}
