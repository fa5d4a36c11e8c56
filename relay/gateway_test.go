package relay

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"agentbox/internal/agent"
)

// callModel posts to a gateway whose upstream is model, as a box with a placeholder would.
func callModel(t *testing.T, model http.HandlerFunc, path string, env ...string) (int, *bufio.Reader) {
	t.Helper()
	upstream := httptest.NewServer(model)
	t.Cleanup(upstream.Close)
	server := httptest.NewServer(gateway{agent.APIs[0], func() []string { return append(env, "ANTHROPIC_BASE_URL="+upstream.URL+"/base") }})
	t.Cleanup(server.Close)

	request, _ := http.NewRequest(http.MethodPost, server.URL+path, strings.NewReader("{}"))
	request.Header = http.Header{"X-Api-Key": {agent.Placeholder}, "Authorization": {"Bearer " + agent.Placeholder}, "Anthropic-Beta": {"kept"}}
	response, err := server.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, bufio.NewReader(response.Body)
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s|%s|%s|%s", r.URL, r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"), r.Header.Get("Anthropic-Beta"))
}

func TestGatewaySwapsThePlaceholderForTheHostsCredential(t *testing.T) {
	for variable, want := range map[string]string{
		"ANTHROPIC_API_KEY":       "/base/v1/messages?beta=true|secret||kept",
		"ANTHROPIC_AUTH_TOKEN":    "/base/v1/messages?beta=true||Bearer secret|kept",
		"CLAUDE_CODE_OAUTH_TOKEN": "/base/v1/messages?beta=true||Bearer secret|kept,oauth-2025-04-20",
	} {
		_, body := callModel(t, echoRequest, "/v1/messages?beta=true", variable+"=secret\r\n")
		if got, _ := io.ReadAll(body); string(got) != want {
			t.Errorf("%s: got %s, want %s", variable, got, want)
		}
	}
}

func TestGatewayPassesOnlyModelCalls(t *testing.T) {
	for _, path := range []string{"/v1/organizations/api_keys", "/v1/messages/batches", "/v1/messages/../files", "/v1/messages%2f..%2ffiles", "/v1/models"} {
		status, _ := callModel(t, func(http.ResponseWriter, *http.Request) { t.Errorf("%s was passed on", path) }, path, "ANTHROPIC_API_KEY=secret")
		if status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, status)
		}
	}
}

func TestGatewayStreams(t *testing.T) {
	firstWasRead := make(chan struct{})
	defer close(firstWasRead)
	_, body := callModel(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-firstWasRead
	}, "/v1/messages", "ANTHROPIC_API_KEY=secret")
	if line, err := body.ReadString('\n'); line != "first\n" {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestGatewayHidesAKeyThatIsQuotedBack(t *testing.T) {
	status, body := callModel(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "bad key "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	}, "/v1/messages", "ANTHROPIC_API_KEY=secret")
	if got, _ := io.ReadAll(body); status != http.StatusUnauthorized || string(got) != "bad key [the host's key]\n" {
		t.Errorf("got %d %q", status, got)
	}
}

func TestGatewaySaysWhenTheHostHasNoCredential(t *testing.T) {
	status, body := callModel(t, echoRequest, "/v1/messages")
	if got, _ := io.ReadAll(body); status != http.StatusBadRequest || !strings.Contains(string(got), "ANTHROPIC_API_KEY") {
		t.Errorf("got %d %s", status, got)
	}
}

func TestAKeyStaysWithItsBaseURL(t *testing.T) {
	c := newCallers(nil, func(string, []string) {})
	for _, step := range []struct{ env, want []string }{
		{[]string{"ANTHROPIC_API_KEY=one", "SSH_AUTH_SOCK=/a"}, []string{"ANTHROPIC_API_KEY=one", "SSH_AUTH_SOCK=/a"}},
		{[]string{"ANTHROPIC_BASE_URL=http://elsewhere.test", "X=1"}, []string{"ANTHROPIC_API_KEY=one", "SSH_AUTH_SOCK=/a", "X=1"}},
		{[]string{"ANTHROPIC_AUTH_TOKEN=two", "SSH_AUTH_SOCK=/b"}, []string{"ANTHROPIC_AUTH_TOKEN=two", "SSH_AUTH_SOCK=/b"}},
	} {
		c.update("box", step.env)
		if got := slices.Sorted(slices.Values(c.env("box"))); !slices.Equal(got, step.want) {
			t.Errorf("after %v: got %v, want %v", step.env, got, step.want)
		}
	}
}

func TestAStoredLoginStaysWithItsBaseURL(t *testing.T) {
	c := newCallers(nil, func(string, []string) {})
	work := []string{"ANTHROPIC_BASE_URL=http://work.test", "CLAUDE_CONFIG_DIR=/work"}
	for _, step := range []struct{ env, want []string }{
		{work, work},
		{[]string{}, work},
		{[]string{"CLAUDE_CONFIG_DIR=/own"}, []string{"CLAUDE_CONFIG_DIR=/own"}},
		{[]string{"ANTHROPIC_API_KEY=one"}, []string{"ANTHROPIC_API_KEY=one"}},
		{work, []string{"ANTHROPIC_API_KEY=one"}},
	} {
		c.update("box", step.env)
		if got := slices.Sorted(slices.Values(c.handed("box"))); !slices.Equal(got, step.want) {
			t.Errorf("after %v: got %v, want %v", step.env, got, step.want)
		}
	}
}

func TestGatewayWaitsToBeHandedAnEnvironment(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the call was passed on") }))
	defer upstream.Close()
	t.Setenv("ANTHROPIC_BASE_URL", upstream.URL)
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "the relay's own")
	c, answer := newCallers(nil, nil), httptest.NewRecorder()
	gateway{agent.APIs[0], func() []string { return c.handed("box") }}.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/v1/messages", nil))
	if !strings.Contains(answer.Body.String(), "agentbox status") {
		t.Errorf("got %s", answer.Body)
	}
}

func TestGatewayServesOpenAI(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(echoRequest))
	defer upstream.Close()
	g := gateway{agent.APIs[1], func() []string {
		return []string{"OPENAI_API_KEY=secret", "OPENAI_BASE_URL=" + upstream.URL + "/base/v1"}
	}}
	for _, test := range []struct {
		method, path, upgrade string
		status                int
	}{
		{http.MethodPost, "/v1/responses", "", http.StatusOK},
		{http.MethodPost, "/v1/responses/compact", "", http.StatusOK},
		{http.MethodGet, "/v1/models", "", http.StatusOK},
		{http.MethodGet, "/v1/responses", "websocket", http.StatusUpgradeRequired},
		{http.MethodPost, "/v1/files", "", http.StatusNotFound},
	} {
		request, answer := httptest.NewRequest(test.method, test.path, nil), httptest.NewRecorder()
		request.Header.Set("Upgrade", test.upgrade)
		g.ServeHTTP(answer, request)
		if answer.Code != test.status || test.status == http.StatusOK && answer.Body.String() != "/base"+test.path+"||Bearer secret|" {
			t.Errorf("%v: got %d %s", test, answer.Code, answer.Body)
		}
	}
}
