package mockmodel

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnswers(t *testing.T) {
	const (
		call   = `{"role":"assistant","content":[{"type":"tool_use","name":"Bash","input":{}}]}`
		result = `{"role":"user","content":[{"type":"tool_result","content":"ok"}]}`
		said   = `{"role":"assistant","content":"done"}`
	)
	user := func(text string) string { return `{"role":"user","content":"` + text + `"}` }
	messages := func(turns ...string) string {
		return `{"tools":[{"name":"Bash"}],"messages":[` + strings.Join(turns, ",") + `]}`
	}
	for name, test := range map[string]struct {
		path, body string
		status     int
		want       string
	}{
		"first step":         {"/v1/messages", messages(user("@@sh ls @@say bye")), 200, `"command":"ls"`},
		"step after a call":  {"/v1/messages", messages(user("@@sh ls @@say bye"), call, result), 200, `"text":"bye"`},
		"after the last":     {"/v1/messages", messages(user("@@sh ls"), call, result), 200, DefaultText},
		"interrupted turn":   {"/v1/messages", messages(user("@@sh ls @@say bye"), call, user("go on")), 200, `"text":"bye"`},
		"finished turn":      {"/v1/messages", messages(user("@@say bye"), said, user("more")), 200, DefaultText},
		"rule":               {"/v1/messages", messages(user("write agentbox.yaml")), 200, `"text":"written"`},
		"any tool":           {"/v1/messages", messages(user(`@@tool Read {\"n\":1} trailing`)), 200, `"input":{"n":1},"name":"Read"`},
		"no tools":           {"/v1/messages", `{"messages":[` + user("@@say bye") + `]}`, 200, DefaultText},
		"scripted failure":   {"/v1/messages", messages(user("@@fail 429")), 429, "mock 429"},
		"token count":        {"/a/v1/messages/count_tokens", "{}", 200, "input_tokens"},
		"unknown path":       {"/v1/files", "{}", 404, "mock 404"},
		"unreadable":         {"/v1/messages", "{", 400, "mock 400"},
		"function call":      {"/responses", `{"tools":[{"name":"exec_command"}],"input":"@@sh ls"}`, 200, `"type":"function_call"`},
		"tool in namespaces": {"/responses", `{"input":[{"tools":[{"tools":[{"name":"exec"}]}]},` + user("@@sh ls") + `]}`, 200, "custom_tool_call"},
	} {
		t.Run(name, func(t *testing.T) {
			var server Server
			server.On(`agentbox\.yaml`, "say written")
			got := httptest.NewRecorder()
			server.ServeHTTP(got, httptest.NewRequest(http.MethodPost, test.path, strings.NewReader(test.body)))
			if got.Code != test.status || !strings.Contains(got.Body.String(), test.want) {
				t.Errorf("got %d %s, want %d with %s", got.Code, got.Body, test.status, test.want)
			}
			if requests := server.Requests(); len(requests) != 1 || requests[0].Path != test.path {
				t.Errorf("recorded %v", requests)
			}
		})
	}
}

func TestWebSocketIsTurnedDown(t *testing.T) {
	request := httptest.NewRequest(http.MethodGet, "/responses", nil)
	got := httptest.NewRecorder()
	request.Header.Set("Upgrade", "websocket")
	new(Server).ServeHTTP(got, request)
	if got.Code != http.StatusUpgradeRequired {
		t.Errorf("got %d, want 426", got.Code)
	}
}
