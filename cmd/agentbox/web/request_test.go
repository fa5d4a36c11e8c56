package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestABadBodyIsExplainedWithoutGoNames(t *testing.T) {
	for body, message := range map[string]string{
		`{"text": 5}`:    "text cannot be a JSON number",
		`[]`:             "its body cannot be a JSON array",
		`{"since": "x"}`: "a time must look like",
	} {
		r := request{Request: httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))}
		want.Says(t, r.decode(&actionInput{}), message)
	}
}
