package ctl

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi"
	"agentbox/schema"
)

func TestRenderAppliesLiteralRulesBeforeRegularExpressions(t *testing.T) {
	rules, err := renderOptions{regular: []string{`\d=>`}, literal: []string{"a=>b=>c"}}.rules()
	want.OK(t, err)
	want.Equal(t, rules, []schema.Rule{{From: "a", To: "b=>c"}, {From: `\d`, Regex: true}})
}

func TestRemoteHelperOptions(t *testing.T) {
	h := &remoteHelper{leases: map[string]string{}}
	for _, option := range []string{"atomic true", `push-option "a b\n"`, "cas refs/heads/main:abc", "verbosity 1"} {
		want.Equal(t, h.setOption(option), "ok")
	}
	want.Equal(t, h.setOption("depth 1"), "unsupported")
	want.Equal(t, h.request, guestapi.GitRequest{Atomic: true, PushOptions: []string{"a b\n"}})
	want.Equal(t, h.leases, map[string]string{"refs/heads/main": "abc"})
}
