package web

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

const policy = "default-src 'none'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; " +
	"base-uri 'none'; frame-ancestors 'none'; style-src 'self'"

// Address says where to listen. Anywhere but on loopback it needs a certificate or a Proxy.
type Address struct {
	Listen, CertFile, KeyFile string
	// Proxy is the https URL under which the user's own reverse proxy serves it.
	Proxy string
}

// Door is a listener, the one origin that it answers for, and the secrets of this run.
type Door struct {
	listener net.Listener
	tls      *tls.Config
	origin   url.URL
	// session is the cookie's value. pass is a key that works once.
	key, session, pass string
	passed             atomic.Bool
	// root is the random path that a browser finds the pages under, and the only one that it sends the cookie to.
	// Cookies ignore ports, so with the path / a port that is forwarded to a box would get it too.
	root string
}

// Open listens at an address, and refuses one at which the key would cross a network in the clear.
func Open(a Address) (*Door, error) {
	host, port, err := net.SplitHostPort(a.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen is HOST:PORT: %w", err)
	} else if host == "localhost" {
		// That name has two addresses, and another user could listen on the second.
		host = "127.0.0.1"
	}
	d := &Door{origin: url.URL{Scheme: "http"}, key: rand.Text(), session: rand.Text(), pass: rand.Text(), root: "/" + rand.Text()}
	ip, _ := netip.ParseAddr(host) // A name is no loopback address.
	name := host
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("load the certificate: %w", err)
		}
		d.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		d.origin.Scheme = "https"
		if pair.Leaf.VerifyHostname(host) != nil {
			name = certified(pair)
		}
	}
	switch proxy, err := url.Parse(strings.ToLower(a.Proxy)); {
	case a.Proxy != "" && (err != nil || proxy.Scheme != "https" || proxy.Host == "" || strings.Trim(proxy.Path, "/") != ""):
		return nil, errors.New("--proxy is the https URL of your reverse proxy, with no path, such as https://agents.example.com")
	case a.Proxy != "":
		d.origin = url.URL{Scheme: "https", Host: proxy.Host}
	case d.tls == nil && !ip.IsLoopback():
		return nil, errors.New("anywhere but on loopback the key would cross the network in the clear\nPass --tls-cert and --tls-key, or --proxy with the https URL of your reverse proxy")
	case name == "":
		return nil, errors.New("the certificate names no single host: give one in --listen")
	}
	if d.listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, err
	}
	_, port, _ = net.SplitHostPort(d.listener.Addr().String())
	d.origin.Host = strings.TrimSuffix(cmp.Or(d.origin.Host, net.JoinHostPort(strings.ToLower(name), port)), map[string]string{"http": ":80", "https": ":443"}[d.origin.Scheme])
	return d, nil
}

func certified(pair tls.Certificate) string {
	if i := slices.IndexFunc(pair.Leaf.DNSNames, func(name string) bool { return !strings.HasPrefix(name, "*") }); i >= 0 {
		return pair.Leaf.DNSNames[i]
	} else if len(pair.Leaf.IPAddresses) > 0 {
		return pair.Leaf.IPAddresses[0].String()
	}
	return ""
}

// URL lets in any browser for as long as this run lasts.
func (d *Door) URL() string { return d.origin.String() + "/?key=" + d.key }

// OnceURL lets in one. It is for a command line, which other users of the machine can read.
func (d *Door) OnceURL() string { return d.origin.String() + "/?key=" + d.pass }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// cookieName has the port, since browsers share cookies among a host's ports.
func (d *Door) cookieName() string { return "agentbox" + d.origin.Port() }

// guard lets through only what the user's own page or script has asked for.
func (d *Door) guard(routes http.Handler) http.Handler {
	next := d.alsoUnderRoot(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		origin := r.Header.Get("Origin")
		site := r.Header.Get("Sec-Fetch-Site")
		key := r.URL.Query().Get("key")
		cookie, _ := r.Cookie(d.cookieName())
		acts := r.Method != http.MethodGet && r.Method != http.MethodHead || r.Header.Get("Upgrade") != ""
		switch {
		case !strings.EqualFold(r.Host, d.origin.Host):
			http.Error(w, "agentbox is not served under this name. Use the address that `agentbox web` printed.", http.StatusMisdirectedRequest)
		case origin != "" && origin != d.origin.String():
			http.Error(w, "Another site may not use agentbox.", http.StatusForbidden)
		case r.URL.Path == "/" && (same(key, d.key) || same(key, d.pass) && !d.passed.Swap(true)):
			d.letIn(w)
		case site != "" && site != "same-origin" && site != "none":
			http.Error(w, "Another site may not use agentbox.", http.StatusForbidden)
		case same(r.Header.Get("Authorization"), "Bearer "+d.key):
			next.ServeHTTP(w, r)
		case cookie == nil || !same(cookie.Value, d.session):
			http.Error(w, "Open the address that `agentbox web` printed. Its key is new with each run.", http.StatusUnauthorized)
		case acts && origin == "":
			http.Error(w, "A request with a cookie must name its Origin.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// alsoUnderRoot serves each route at its own path, for scripts, and under the root, for browsers.
func (d *Door) alsoUnderRoot(routes http.Handler) http.Handler {
	underRoot := http.StripPrefix(d.root, routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, d.root+"/") {
			underRoot.ServeHTTP(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
}

// letIn moves on with a page, since a redirect would still count as coming from the site that had the link.
func (d *Door) letIn(w http.ResponseWriter) {
	http.SetCookie(w, &http.Cookie{Name: d.cookieName(), Value: d.session, Path: d.root + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: d.origin.Scheme == "https"})
	fmt.Fprintf(w, `<!doctype html><meta name="color-scheme" content="light dark"><meta http-equiv="refresh" content="0;url=%[1]s/"><a href="%[1]s/">agentbox</a>`, d.root)
}
