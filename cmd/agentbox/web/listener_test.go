package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func listen(t *testing.T, a Address) *Listener {
	l, err := Listen(a)
	want.OK(t, err)
	t.Cleanup(func() { l.socket.Close() })
	return l
}

func send(l *Listener, method, url string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, url, nil)
	answer := httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	l.authenticate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })).ServeHTTP(answer, request)
	return answer
}

func TestOnlyTheUserIsAuthenticated(t *testing.T) {
	l := listen(t, Address{Listen: "localhost:0"})
	set := send(l, "GET", l.URL(), "Sec-Fetch-Site: cross-site").Header().Get("Set-Cookie")
	if !strings.Contains(set, "HttpOnly; SameSite=Strict") || strings.Contains(set, l.key) {
		t.Errorf("the cookie is %s", set)
	}
	want.Equal(t, strings.Contains(set, "Path="+l.root+"/;"), true)
	if refusal := send(l, "GET", l.origin.String()+"/"); strings.Contains(fmt.Sprint(refusal.Header(), refusal.Body), l.root) {
		t.Error("a stranger is told the cookie's path")
	}
	const in = http.StatusTeapot
	base := l.origin.String()
	cookie := "Cookie: " + strings.Split(set, ";")[0]
	sameOrigin := "Origin: " + base
	bearer := "Authorization: Bearer " + l.key
	for _, c := range []struct {
		status      int
		method, url string
		headers     []string
	}{
		{401, "GET", base + l.root + "/usage", nil},
		{in, "GET", base + l.root + "/usage", []string{cookie}},
		{in, "POST", base + api, []string{cookie, sameOrigin}},
		{in, "POST", base + api, []string{bearer}},
		{401, "GET", base + "/static/app.js", nil},
		{401, "GET", base + "/?key=wrong", []string{"Authorization: Bearer ", cookie + "x"}},
		{401, "GET", base + api + "?key=" + l.key, nil},
		{200, "GET", l.OnceURL(), nil},
		{401, "GET", l.OnceURL(), nil},
		{403, "POST", base + api, []string{cookie}},
		{403, "GET", base + api, []string{cookie, "Upgrade: websocket"}},
		{403, "GET", base + api, []string{cookie, "Upgrade: websocket", "Origin: http://127.0.0.1:1"}},
		{403, "POST", base + api, []string{bearer, "Origin: null"}},
		{403, "GET", base + "/", []string{cookie, "Sec-Fetch-Site: same-site"}},
		{421, "GET", "http://rebound.example:" + l.origin.Port() + "/?key=" + l.key, []string{cookie}},
	} {
		answer := send(l, c.method, c.url, c.headers...)
		if answer.Code != c.status || answer.Header().Get("Content-Security-Policy") != contentPolicy {
			t.Errorf("%v gave %d", c, answer.Code)
		}
	}
}

func TestBeyondLoopbackNeedsTLS(t *testing.T) {
	for a, cause := range map[Address]string{
		{Listen: "0.0.0.0:0"}: "--tls-cert",
		{Listen: ":0"}:        "--tls-cert",
		{Listen: "7700"}:      "HOST:PORT",
		{Listen: ":0", Proxy: "http://agents.example"}:      "https URL",
		{Listen: ":0", Proxy: "https://agents.example/sub"}: "no path",
	} {
		_, err := Listen(a)
		want.Says(t, err, cause)
	}
	l := listen(t, Address{Listen: "127.0.0.1:0", Proxy: "https://Agents.example:443/"})
	want.Equal(t, l.origin.String(), "https://agents.example")
	want.Equal(t, strings.Contains(send(l, "GET", l.URL()).Header().Get("Set-Cookie"), "Secure"), true)
}
