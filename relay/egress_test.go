package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestOnlyPublicAddressesAreDialled(t *testing.T) {
	own := []net.Addr{&net.IPNet{IP: net.ParseIP("203.0.113.7"), Mask: net.CIDRMask(24, 32)}}
	refused := []string{
		"127.0.0.1", "127.8.9.1", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.16.0.1", "172.31.255.255", "192.168.1.1",
		"169.254.169.254", "100.64.0.1", "100.100.100.200", "168.63.129.16", "192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255",
		"::", "::1", "fe80::1%eth0", "fd00:ec2::254", "fec0::1", "ff02::1",
		"::ffff:127.0.0.1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:a00:1::", "2001::1",
		"203.0.113.7", "::ffff:203.0.113.7",
	}
	for _, ip := range refused {
		if err := checkPublic(net.JoinHostPort(ip, "443"), own); !errors.Is(err, errNotPublic) {
			t.Errorf("%s: got %v, want a refusal", ip, err)
		}
	}
	for _, ip := range []string{"203.0.113.8", "198.51.100.1", "172.32.0.1", "100.128.0.1", "2001:db8::1", "64:ff9b::198.51.100.1"} {
		if err := checkPublic(net.JoinHostPort(ip, "443"), own); err != nil {
			t.Errorf("%s: %v", ip, err)
		}
	}
}

func TestEgressCarriesPlainAndTunnelledRequests(t *testing.T) {
	greet := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "hello from ", r.Host) })
	plain, secure := httptest.NewServer(greet), httptest.NewTLSServer(greet)
	defer plain.Close()
	defer secure.Close()
	servers := map[string]*httptest.Server{"example.com:80": plain, "example.com:443": secure}
	proxy := httptest.NewServer(newEgress(func(_ context.Context, network, address string) (net.Conn, error) {
		if servers[address] == nil {
			return nil, errNotPublic
		}
		return net.Dial(network, servers[address].Listener.Addr().String())
	}))
	defer proxy.Close()

	client := secure.Client()
	client.Transport.(*http.Transport).Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }
	for address, want := range map[string]string{
		"http://example.com/":  "hello from example.com",
		"https://example.com/": "hello from example.com",
		"http://inside.test/":  "inside.test is refused: a box reaches only public addresses",
		"https://inside.test/": "Forbidden",
	} {
		var got string
		if response, err := client.Get(address); err != nil {
			got = err.Error()
		} else {
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = string(body)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
