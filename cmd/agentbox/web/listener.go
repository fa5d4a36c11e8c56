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

const contentPolicy = "default-src 'none'; script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; " +
	"base-uri 'none'; frame-ancestors 'none'; style-src 'self'"

// Address says where to listen. Anywhere but on loopback it needs a certificate or a Proxy.
type Address struct {
	Listen, CertFile, KeyFile string
	// Proxy is the https URL under which the user's own reverse proxy serves it.
	Proxy string
}

// Listener is a socket with a login: the one origin that it serves, and the secrets of this run.
type Listener struct {
	socket net.Listener
	tls    *tls.Config
	origin url.URL
	// session is the cookie's value. onceKey is a key that works once.
	key, session, onceKey string
	onceKeyUsed           atomic.Bool
	// root is the random path that a browser finds the pages under, and the only one that it sends the cookie to.
	// Cookies ignore ports, so with the path / a port that is forwarded to a box would get it too.
	root string
}

// Listen listens at an address, and refuses one at which the key would cross a network in the clear.
func Listen(a Address) (*Listener, error) {
	host, port, err := net.SplitHostPort(a.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen is HOST:PORT: %w", err)
	} else if host == "localhost" {
		// localhost is also ::1, where another user could listen on the same port.
		host = "127.0.0.1"
	}
	l := &Listener{origin: url.URL{Scheme: "http"}, key: rand.Text(), session: rand.Text(), onceKey: rand.Text(), root: "/" + rand.Text()}
	ip, _ := netip.ParseAddr(host) // A host name does not count as loopback.
	name := host
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("load the certificate: %w", err)
		}
		l.tls = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
		l.origin.Scheme = "https"
		if pair.Leaf.VerifyHostname(host) != nil {
			name = certificateName(pair)
		}
	}
	proxy, err := url.Parse(strings.ToLower(a.Proxy))
	validProxy := err == nil && proxy.Scheme == "https" && proxy.Host != "" && strings.Trim(proxy.Path, "/") == ""
	switch {
	case a.Proxy != "" && !validProxy:
		return nil, errors.New("--proxy is the https URL of your reverse proxy, with no path, such as https://agents.example.com")
	case a.Proxy != "":
		l.origin = url.URL{Scheme: "https", Host: proxy.Host}
	case l.tls == nil && !ip.IsLoopback():
		return nil, errors.New("anywhere but on loopback the key would cross the network in the clear\n" +
			"Pass --tls-cert and --tls-key, or --proxy with the https URL of your reverse proxy")
	case name == "":
		return nil, errors.New("the certificate names no single host: give one in --listen")
	}
	if l.socket, err = net.Listen("tcp", net.JoinHostPort(host, port)); err != nil {
		return nil, err
	}
	_, port, _ = net.SplitHostPort(l.socket.Addr().String())
	// Browsers leave the scheme's default port out of Host and Origin.
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[l.origin.Scheme]
	l.origin.Host = strings.TrimSuffix(cmp.Or(l.origin.Host, net.JoinHostPort(strings.ToLower(name), port)), defaultPort)
	return l, nil
}

// certificateName is the first name in a certificate that is not a wildcard, or else its first address.
func certificateName(pair tls.Certificate) string {
	if i := slices.IndexFunc(pair.Leaf.DNSNames, func(name string) bool { return !strings.HasPrefix(name, "*") }); i >= 0 {
		return pair.Leaf.DNSNames[i]
	} else if len(pair.Leaf.IPAddresses) > 0 {
		return pair.Leaf.IPAddresses[0].String()
	}
	return ""
}

// URL logs in any browser until this run ends.
func (l *Listener) URL() string { return l.origin.String() + "/?key=" + l.key }

// OnceURL logs in only one browser. It is for a command line, which other users of the machine can read.
func (l *Listener) OnceURL() string { return l.origin.String() + "/?key=" + l.onceKey }

func equalSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// useKey reports whether a key logs in, and uses it up if it is the one that works once.
func (l *Listener) useKey(key string) bool {
	if equalSecret(key, l.onceKey) {
		return !l.onceKeyUsed.Swap(true)
	}
	return equalSecret(key, l.key)
}

// cookieName has the port, since browsers share cookies among a host's ports.
func (l *Listener) cookieName() string { return "agentbox" + l.origin.Port() }

// authenticate passes on only the requests from the user's own page or script.
func (l *Listener) authenticate(routes http.Handler) http.Handler {
	next := l.alsoUnderRoot(routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		origin := r.Header.Get("Origin")
		site := r.Header.Get("Sec-Fetch-Site")
		cookie, _ := r.Cookie(l.cookieName())
		safeMethod := r.Method == http.MethodGet || r.Method == http.MethodHead
		onlyReads := safeMethod && r.Header.Get("Upgrade") == ""
		switch {
		case !strings.EqualFold(r.Host, l.origin.Host):
			http.Error(w, "agentbox is not served under this name. Use the address that `agentbox web` printed.", http.StatusMisdirectedRequest)
		case origin != "" && origin != l.origin.String():
			http.Error(w, "Another site may not use agentbox.", http.StatusForbidden)
		case r.URL.Path == "/" && l.useKey(r.URL.Query().Get("key")):
			l.logIn(w)
		case site != "" && site != "same-origin" && site != "none":
			http.Error(w, "Another site may not use agentbox.", http.StatusForbidden)
		case equalSecret(r.Header.Get("Authorization"), "Bearer "+l.key):
			next.ServeHTTP(w, r)
		case cookie == nil || !equalSecret(cookie.Value, l.session):
			http.Error(w, "Open the address that `agentbox web` printed. Its key is new with each run.", http.StatusUnauthorized)
		case !onlyReads && origin == "":
			http.Error(w, "A request with a cookie must name its Origin.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// alsoUnderRoot serves each route at its own path, for scripts, and under the root, for browsers.
func (l *Listener) alsoUnderRoot(routes http.Handler) http.Handler {
	underRoot := http.StripPrefix(l.root, routes)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, l.root+"/") {
			underRoot.ServeHTTP(w, r)
		} else {
			routes.ServeHTTP(w, r)
		}
	})
}

// logIn sets the cookie. It redirects with a page, since an HTTP redirect would still count as coming from the site that had the link.
func (l *Listener) logIn(w http.ResponseWriter) {
	http.SetCookie(w, &http.Cookie{
		Name: l.cookieName(), Value: l.session, Path: l.root + "/",
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: l.origin.Scheme == "https",
	})
	fmt.Fprintf(w, `<!doctype html><meta name="color-scheme" content="light dark">`+
		`<meta http-equiv="refresh" content="0;url=%[1]s/"><a href="%[1]s/">agentbox</a>`, l.root)
}
