package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"agentbox/internal/link"
)

// internet is the proxy of boxes that have no route of their own. The rule is applied to each
// address as it is dialled, so no name can be made to resolve to something else in between.
var internet = newEgress((&net.Dialer{
	Timeout: 30 * time.Second,
	Control: func(_, address string, _ syscall.RawConn) error {
		own, err := net.InterfaceAddrs()
		if err != nil {
			return fmt.Errorf("list the host's addresses: %w", err)
		}
		return checkPublic(address, own)
	},
}).DialContext)

var errNotPublic = errors.New("a box reaches only public addresses")

// notPublic are the special-purpose ranges that netip has no name for, among them those that
// carry an IPv4 address inside an IPv6 one.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/8"),
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

// nat64 is how a network with only IPv6 reaches IPv4 addresses.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

// checkPublic refuses loopback, private and link-local addresses, and the host's own.
func checkPublic(address string, own []net.Addr) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	ip := target.Addr().Unmap().WithZone("")
	if bytes := ip.As16(); nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	isOwn := slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
	if isOwn || !ip.IsGlobalUnicast() || ip.IsPrivate() || slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(ip) }) {
		return errNotPublic
	}
	return nil
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// egress is an HTTP proxy.
type egress struct {
	dial  dialFunc
	plain httputil.ReverseProxy
}

func newEgress(dial dialFunc) *egress {
	return &egress{dial, httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     &http.Transport{DialContext: dial, DisableCompression: true, MaxIdleConns: 32, IdleConnTimeout: 30 * time.Second},
		FlushInterval: -1,
		ErrorHandler:  refuseEgress,
	}}
}

func (e *egress) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodConnect {
		e.plain.ServeHTTP(w, request)
		return
	}
	server, err := e.dial(request.Context(), "tcp", request.Host)
	if err != nil {
		refuseEgress(w, request, err)
		return
	}
	defer server.Close()
	defer context.AfterFunc(request.Context(), func() { _ = server.Close() })()
	if box, err := link.Hijack(w, http.StatusOK); err == nil {
		link.Splice(box, server)
	}
}

func refuseEgress(w http.ResponseWriter, request *http.Request, err error) {
	if errors.Is(err, errNotPublic) {
		http.Error(w, fmt.Sprintf("agentbox: %s is refused: %v", request.Host, errNotPublic), http.StatusForbidden)
		return
	}
	http.Error(w, fmt.Sprintf("agentbox: the host could not reach %s: %v", request.Host, err), http.StatusBadGateway)
}
