package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func open(t *testing.T, a Address) *Door {
	d, err := Open(a)
	want.OK(t, err)
	t.Cleanup(func() { d.listener.Close() })
	return d
}

func knock(d *Door, method, url string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, url, nil)
	answer := httptest.NewRecorder()
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	d.guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })).ServeHTTP(answer, request)
	return answer
}

func TestOnlyTheUserIsLetIn(t *testing.T) {
	d := open(t, Address{Listen: "localhost:0"})
	set := knock(d, "GET", d.URL(), "Sec-Fetch-Site: cross-site").Header().Get("Set-Cookie")
	if !strings.Contains(set, "HttpOnly; SameSite=Strict") || strings.Contains(set, d.key) {
		t.Errorf("the cookie is %s", set)
	}
	want.Equal(t, strings.Contains(set, "Path="+d.root+"/;"), true)
	if refusal := knock(d, "GET", d.origin.String()+"/"); strings.Contains(fmt.Sprint(refusal.Header(), refusal.Body), d.root) {
		t.Error("a stranger is told the cookie's path")
	}
	const in = http.StatusTeapot
	home := d.origin.String()
	cookie := "Cookie: " + strings.Split(set, ";")[0]
	own := "Origin: " + home
	bearer := "Authorization: Bearer " + d.key
	for _, c := range []struct {
		status      int
		method, url string
		headers     []string
	}{
		{401, "GET", home + d.root + "/usage", nil},
		{in, "GET", home + d.root + "/usage", []string{cookie}},
		{in, "POST", home + api, []string{cookie, own}},
		{in, "POST", home + api, []string{bearer}},
		{401, "GET", home + "/static/app.js", nil},
		{401, "GET", home + "/?key=wrong", []string{"Authorization: Bearer ", cookie + "x"}},
		{401, "GET", home + api + "?key=" + d.key, nil},
		{200, "GET", d.OnceURL(), nil},
		{401, "GET", d.OnceURL(), nil},
		{403, "POST", home + api, []string{cookie}},
		{403, "GET", home + api, []string{cookie, "Upgrade: websocket"}},
		{403, "GET", home + api, []string{cookie, "Upgrade: websocket", "Origin: http://127.0.0.1:1"}},
		{403, "POST", home + api, []string{bearer, "Origin: null"}},
		{403, "GET", home + "/", []string{cookie, "Sec-Fetch-Site: same-site"}},
		{421, "GET", "http://rebound.example:" + d.origin.Port() + "/?key=" + d.key, []string{cookie}},
	} {
		answer := knock(d, c.method, c.url, c.headers...)
		if answer.Code != c.status || answer.Header().Get("Content-Security-Policy") != policy {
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
		_, err := Open(a)
		want.Says(t, err, cause)
	}
	d := open(t, Address{Listen: "127.0.0.1:0", Proxy: "https://Agents.example:443/"})
	want.Equal(t, d.origin.String(), "https://agents.example")
	want.Equal(t, strings.Contains(knock(d, "GET", d.URL()).Header().Get("Set-Cookie"), "Secure"), true)
}

func TestPatchLinesAreNumbered(t *testing.T) {
	want.Equal(t, patchLines("diff --git a/x b/x\nnew mode 100755\n--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@ f\n a\n--- b\n+\u202e\n"), []patchLine{
		{"note", "new mode 100755", 0}, {"note", "@@ -7,2 +9,2 @@ f", 0}, {"kept", " a", 9}, {"removed", "--- b", 8}, {"added", `+\u202e`, 10},
	})
}
