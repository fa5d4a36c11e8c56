package gateway

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/environ"
	"agentbox/internal/store"
)

var withClaude = store.Box{Agent: &store.Agent{Name: "claude"}}

func TestABoxKeepsItsAccountUntilItsAgentIsStartedAgain(t *testing.T) {
	g := newGatewayRig(t, withClaude, echoRequest, "ANTHROPIC_API_KEY=one")
	for _, shell := range [][]string{
		{"ANTHROPIC_API_KEY=two"}, {"ANTHROPIC_AUTH_TOKEN=two"}, {"CLAUDE_CONFIG_DIR=/other"}, {"ANTHROPIC_API_KEY=one", "ANTHROPIC_BASE_URL=http://127.0.0.1:1"}, {},
	} {
		g.runCommand(shell...)
		g.restart()
		g.expect(g.post("/v1/messages", ""), "|one|")
		want.Equal(t, environ.List(g.credentials.WorkerEnv(boxID)).Get("ANTHROPIC_API_KEY"), "one")
	}
	g.runCommand("OPENAI_API_KEY=stray")
	g.expect(g.post("/v1/responses", ""), "agentbox codex start x")

	g.launch("ANTHROPIC_API_KEY=two")
	g.expect(g.post("/v1/messages", ""), "|two|")
}

func TestAfterARebootOnlyTheSameKeyIsAccepted(t *testing.T) {
	g := newGatewayRig(t, withClaude, echoRequest, "ANTHROPIC_API_KEY=one")
	clear(g.saved)
	g.restart()
	g.expect(g.post("/v1/messages", ""), "agentbox status x")

	g.runCommand("ANTHROPIC_API_KEY=two")
	g.expect(g.post("/v1/messages", ""), "agentbox status x")
	want.Equal(t, len(g.credentials.ReadyBoxes()), 0)
	want.Equal(t, g.calls.Load(), int64(0))

	g.runCommand("ANTHROPIC_API_KEY=one")
	g.expect(g.post("/v1/messages", ""), "|one|")
	want.Equal(t, len(g.credentials.ReadyBoxes()), 1)
}

func TestABoxOfAnEarlierReleaseKeepsTheKeyThatItHad(t *testing.T) {
	g := newGatewayRig(t, withClaude, echoRequest)
	want.OK(t, os.RemoveAll(g.state.Path("work")))
	g.saved = map[string][]string{boxID: g.with([]string{"ANTHROPIC_API_KEY=earlier"})}
	g.restart()
	g.runCommand("ANTHROPIC_API_KEY=two")
	g.expect(g.post("/v1/messages", ""), "|earlier|")
}
