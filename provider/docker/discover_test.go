package docker

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

// newUser moves the test to an empty HOME with no Docker variables but those given.
// In their values, ~ stands for that HOME.
func newUser(t *testing.T, variables ...string) (home string) {
	home = t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"HOST", "CONTEXT", "CONFIG", "TLS", "TLS_VERIFY", "CERT_PATH"} {
		t.Setenv("DOCKER_"+name, "")
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, strings.ReplaceAll(value, "~", home))
	}
	return home
}

func write(t *testing.T, path, content string) {
	t.Helper()
	want.OK(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)))
}

// writeContext stores a context as the docker command does, and returns the folder for its TLS files.
func writeContext(t *testing.T, dir, name, host string, skipVerify bool) string {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	write(t, filepath.Join(dir, "contexts/meta", id, "meta.json"),
		fmt.Sprintf(`{"Name":%q,"Metadata":{},"Endpoints":{"docker":{"Host":%q,"SkipTLSVerify":%t}}}`, name, host, skipVerify))
	return filepath.Join(dir, "contexts/tls", id, "docker")
}

func open(t *testing.T, place string) provider.Provider {
	t.Helper()
	p, err := Open(provider.Config{Dir: t.TempDir(), Place: place, Progress: io.Discard})
	want.OK(t, err)
	return p
}

func TestDiscovery(t *testing.T) {
	for variables, expected := range map[string]string{
		"":                       "unix:///current.sock",
		"DOCKER_CONFIG=~/empty":  "unix:///var/run/docker.sock",
		"DOCKER_CONTEXT=default": "unix:///var/run/docker.sock",
		"DOCKER_CONTEXT=lax":     "tcp://lax.invalid:2376?tls=unverified",
		"DOCKER_CONTEXT=lax DOCKER_HOST=unix:///a?b.sock":           "unix:///a?b.sock",
		"DOCKER_HOST=engine.invalid":                                "tcp://engine.invalid:2375",
		"DOCKER_HOST=tcp://:1234 DOCKER_CERT_PATH=~/certs":          "tcp://localhost:1234",
		"DOCKER_HOST=tcp://[::1]:1 DOCKER_TLS=1":                    "tcp://[::1]:1?tls=unverified",
		"DOCKER_HOST=a.invalid:1 DOCKER_TLS_VERIFY=1":               "tcp://a.invalid:1?ca=~/.docker/ca.pem&tls=verified",
		"DOCKER_HOST=ssh://me@engine.invalid DOCKER_CONTEXT=absent": "ssh://me@engine.invalid",
	} {
		t.Run("", func(t *testing.T) {
			home := newUser(t, strings.Fields(variables)...)
			write(t, home+"/.docker/config.json", `{"currentContext":"current"}`)
			writeContext(t, home+"/.docker", "current", "unix:///current.sock", false)
			writeContext(t, home+"/.docker", "lax", "tcp://lax.invalid:2376", true)

			found, err := discover()
			want.OK(t, err)
			if got := strings.ReplaceAll(found.place(), strings.ReplaceAll(home, "#", "%23"), "~"); got != expected {
				t.Errorf("with %q the place is %s, want %s", variables, got, expected)
			}
			if again, err := parsePlace(found.place()); err != nil || again != found {
				t.Errorf("%+v came back from its place as %+v, %v", found, again, err)
			}
			if got := open(t, "").Traits().HostDisk; got != strings.HasPrefix(expected, "unix:") {
				t.Errorf("HostDisk is %t for %s", got, expected)
			}
		})
	}
}

func TestUnusableEngineSaysWhatToDo(t *testing.T) {
	for variables, expected := range map[string]string{
		"DOCKER_HOST=unix://~/s":                      "start Docker",
		"DOCKER_HOST=npipe:////./pipe/engine":         "not npipe://",
		"DOCKER_HOST=ssh://-oProxyCommand=false":      "not of the form",
		"DOCKER_HOST=ssh://me:word@engine.invalid":    "has a password",
		"DOCKER_CONTEXT=absent":                       "docker context ls",
		"DOCKER_CONFIG=~/broken":                      "config.json",
		"DOCKER_HOST=a.invalid:1 DOCKER_TLS_VERIFY=1": "ca.pem",
	} {
		t.Run("", func(t *testing.T) {
			write(t, newUser(t, strings.Fields(variables)...)+"/broken/config.json", "{")
			p := open(t, "")
			_, checkErr := p.Check(t.Context())
			_, stateErr := p.State(t.Context(), "id")
			for _, err := range []error{checkErr, stateErr, p.Create(t.Context(), provider.Spec{ID: "id"})} {
				if !errors.Is(err, provider.ErrUnavailable) || !strings.Contains(err.Error(), expected) {
					t.Errorf("with %q the error is %v, want an unavailable provider and %q", variables, err, expected)
				}
			}
		})
	}
}

func TestPlacePinsTheEngineAndItsTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(new(fakeEngine).handler())
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	want.OK(t, err)

	home := newUser(t, "DOCKER_CONTEXT=secure", "DOCKER_CONFIG=~/odd &?folder")
	certs := writeContext(t, home+"/odd &?folder", "secure", "tcp://"+server.Listener.Addr().String(), false)
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	write(t, certs+"/ca.pem", certificate)
	write(t, certs+"/cert.pem", certificate)
	write(t, certs+"/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	place := open(t, "").Place()

	newUser(t, "DOCKER_HOST=unix://~/s", "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=~")
	pinned := open(t, place)
	if found, err := pinned.Check(t.Context()); err != nil || !strings.Contains(found, "Docker 0.0-fake") {
		t.Errorf("Check gives %q, %v", found, err)
	}
	err = pinned.Create(t.Context(), provider.Spec{ID: "id", Shares: []provider.Share{{Host: home, Box: "/mnt"}}})
	if !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("a share with a remote engine gives: %v", err)
	}
}
