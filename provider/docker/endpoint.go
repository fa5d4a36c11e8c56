package docker

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/docker/docker/client"
)

// The ways to secure a connection. Without either it is plain.
const (
	tlsVerified   = "verified"
	tlsUnverified = "unverified"
)

// idleTimeout closes an unused connection, which may hold an ssh process.
const idleTimeout = 10 * time.Second

// endpoint describes completely how to reach an engine, so that the environment cannot change it.
type endpoint struct {
	host string
	tls  string
	// ca, cert and key are absolute paths, or empty.
	ca, cert, key string
}

func (p endpoint) isSocket() bool { return strings.HasPrefix(p.host, "unix://") }

// place is the host, followed by any TLS settings as a query.
func (p endpoint) place() string {
	if p.tls == "" {
		return p.host
	}
	query := url.Values{}
	for name, value := range map[string]string{"tls": p.tls, "ca": p.ca, "cert": p.cert, "key": p.key} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return p.host + "?" + strings.ReplaceAll(query.Encode(), "%2F", "/")
}

func parsePlace(place string) (endpoint, error) {
	if p := (endpoint{host: place}); p.isSocket() {
		return p, nil
	}
	host, settings, _ := strings.Cut(place, "?")
	query, err := url.ParseQuery(settings)
	if err != nil {
		return endpoint{host: host}, fmt.Errorf("read the engine's address %q: %w", place, err)
	}
	return endpoint{host: host, tls: query.Get("tls"), ca: query.Get("ca"), cert: query.Get("cert"), key: query.Get("key")}, nil
}

func (p endpoint) client(environ func() []string) (*client.Client, error) {
	if scheme, _, _ := strings.Cut(p.host, "://"); scheme != "unix" && scheme != "tcp" && scheme != "ssh" {
		return nil, fmt.Errorf("the Docker engine at %s cannot be used, as agentbox supports unix://, tcp:// and ssh:// but not %s://: "+
			"choose another engine with `docker context use` or DOCKER_HOST", p.host, scheme)
	}
	tlsConfig, err := p.tlsConfig()
	if err != nil {
		return nil, fmt.Errorf("load the TLS files for the Docker engine at %s: %w", p.host, err)
	}
	transport := &http.Transport{TLSClientConfig: tlsConfig, IdleConnTimeout: idleTimeout}
	host := client.WithHost(p.host)
	if p.isSSH() {
		dial, err := sshDialer(p.host, environ)
		if err != nil {
			return nil, err
		}
		host = func(c *client.Client) error {
			err := client.WithHost("tcp://" + client.DummyHost)(c)
			transport.Proxy = nil
			transport.DialContext = dial
			return err
		}
	}
	api, err := client.NewClientWithOpts(
		client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect}),
		host,
		client.WithAPIVersionNegotiation(),
	)
	if err != nil {
		return nil, fmt.Errorf("use the Docker engine at %s: %w", p.host, err)
	}
	return api, nil
}

// tlsConfig is nil for a plain connection.
func (p endpoint) tlsConfig() (*tls.Config, error) {
	if p.tls == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: p.tls == tlsUnverified}
	if p.ca != "" {
		pem, err := os.ReadFile(p.ca)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", p.ca)
		}
	}
	if p.cert != "" || p.key != "" {
		pair, err := tls.LoadX509KeyPair(p.cert, p.key)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
