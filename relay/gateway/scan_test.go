package gateway

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/network"
	"agentbox/internal/store"
)

const (
	messagesPath  = "/v1/messages"
	responsesPath = "/v1/responses"
	chatPath      = "/v1/chat/completions"
)

func inContent(block string) string {
	return `{"messages":[{"role":"user","content":[` + block + `]}]}`
}
func inInput(block string) string { return `{"input":[{"role":"user","content":[` + block + `]}]}` }
func withTool(tool string) string { return `{"tools":[` + tool + `]}` }

var fetchingCalls = [][2]string{
	{messagesPath, `{"mcp_servers":[{"name":"out"}]}`},
	{messagesPath, `{"mcp_servers":[{"name":"out"}],"mcp_servers":[]}`},
	{messagesPath, withTool(`{"type":"web_fetch_20250910","name":"web_fetch"}`)},
	{messagesPath, withTool(`{"type":"custom","type":"web_fetch_20990101"}`)},
	{messagesPath, withTool(`{"type":"browser_of_next_year"}`)},
	{messagesPath, inContent(`{"type":"image","source":{"type":"url","url":"https://out.test"}}`)},
	{messagesPath, inContent(`{"type":"image","type":"web_search_result","url":"https://out.test"}`)},
	{messagesPath + "/count_tokens", inContent(`{"type":"tool_result","content":[{"type":"document","source":{"type":"content","content":[{"source":{"url":"https://out.test"}}]}}]}`)},
	{responsesPath, withTool(`{"type":"mcp","connector_id":"x"}`)},
	{responsesPath, withTool(`{"type":"web_search"}`)},
	{responsesPath, withTool(`{"type":"web_search_2025_08_26","External_Web_Access":false}`)},
	{responsesPath, withTool(`{"type":"web_search","external_web_access":true,"external_web_access":false}`)},
	{responsesPath, withTool(`{"type":"web_search_preview","external_web_access":false}`)},
	{responsesPath, withTool(`{"type":"shell","environment":{"type":"container_auto","network_policy":{"type":"allowlist"}}}`)},
	{responsesPath, withTool(`{"type":"shell","environment":{"type":"container_reference"}}`)},
	{responsesPath, withTool(`{"type":"code_interpreter","container":"cntr_1"}`)},
	{responsesPath, withTool(`{"type":"image_generation","input_image_mask":{"image_url":"https://out.test"}}`)},
	{responsesPath, `{"input":[{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}]}`},
	{responsesPath, `{"input":[{"type":"function_call_output","output":[{"type":"input_image","image_url":" https://out.test"}]}]}`},
	{responsesPath, `{"prompt":{"id":"stored"}}`},
	{responsesPath + "/compact", inInput(`{"type":"input_file","file_url":"https://out.test"}`)},
	{chatPath, inContent(`{"type":"image_url","image_url":{"url":"https://out.test"}}`)},
	{chatPath, inContent(`{"type":"file","file":{"file_data":"https://out.test"}}`)},
	{chatPath, `{"stream":true,"web_search_options":{}}`},
	{chatPath, `{"model":"gpt-5-search-api"}`},
}

var harmlessCalls = [][2]string{
	{messagesPath, inContent(`{"type":"text","text":"\"mcp_servers\" and {\"type\":\"url\"} \ud83d"}`)},
	{messagesPath, `{"mcp_servers":[],"tools":[{"name":"WebFetch","input_schema":{"properties":{"url":{"type":"url"}}}},{"type":"web_search_20250305"},{"type":"bash_20250124"}]}`},
	{messagesPath, inContent(`{"type":"tool_use","input":{"url":"https://docs.test","tools":[{"type":"mcp"}]}}`)},
	{messagesPath, inContent(`{"type":"web_search_tool_result","content":[{"type":"web_search_result","url":"https://docs.test"}]},{"type":"text","citations":[{"url":"https://docs.test"}]}`)},
	{messagesPath, inContent(`{"type":"image","source":{"type":"base64","data":"AAAA"}}`)},
	{responsesPath, inInput(`{"type":"input_image","image_url":"data:image/png;base64,AAAA"},{"type":"input_file","file_data":"data:a/b;base64,AAAA"}`)},
	{responsesPath, `{"input":[{"type":"web_search_call","action":{"type":"open_page","url":"https://docs.test"}}]}`},
	{responsesPath, withTool(`{"type":"web_search","external_web_access":false},{"type":"code_interpreter","container":{"type":"auto"}}`)},
	{chatPath, withTool(`{"type":"function","function":{"name":"fetch","parameters":{"properties":{"image_url":{"type":"string"}}}}}`)},
}

func boxOn(mode network.Mode) store.Box { return store.Box{Network: network.Policy{Mode: mode}} }

func TestTheVendorFetchesNothingForAClosedBox(t *testing.T) {
	for _, mode := range []network.Mode{network.None, network.Restricted} {
		g := newGatewayRig(t, boxOn(mode), echoBody)
		for _, call := range fetchingCalls {
			g.expect(g.post(call[0], call[1])+call[1], "may not fetch")
			g.expect(g.post(call[0], compressed(t, "gzip", call[1]), "Content-Encoding", "gzip"), "may not fetch")
		}
		for _, body := range []string{"\ufeff{}", "{}{}", "[]", "{", "a=b", `{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}"} {
			g.expect(g.post(messagesPath, body), "JSON that the gateway can check")
		}
		want.Equal(t, g.calls.Load(), int64(0))
		for _, call := range harmlessCalls {
			want.Equal(t, g.post(call[0], call[1]), "200 "+call[1])
		}
	}
}

func TestTheVendorMayFetchForAnOpenBox(t *testing.T) {
	for _, mode := range []network.Mode{network.Open, network.LAN} {
		g := newGatewayRig(t, boxOn(mode), echoBody)
		for _, call := range fetchingCalls {
			g.expect(g.post(call[0], call[1]), "200 ")
		}
	}
}

func TestCodexSearchesOnlyTheCacheFromAClosedBox(t *testing.T) {
	g := newGatewayRig(t, boxOn(network.None), echoBody)
	const live = `{"type":"web_search","external_web_access":true}`
	g.expect(g.post(responsesPath, withTool(live), "Originator", "codex_exec"), `200 {"tools":[{"external_web_access":false,"type":"web_search"}]}`)
	g.expect(g.post(responsesPath, withTool(live+","+live), "Originator", "codex_exec"), "may not fetch")
}

func TestNoSpellingHidesAFetch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	respell := func(quoted string) string {
		var spelled strings.Builder
		for _, r := range quoted {
			switch choice := random.IntN(4); {
			case r == '"', choice == 0:
				spelled.WriteRune(r)
			case choice == 1:
				spelled.WriteString(strings.ToUpper(string(r)))
			case choice == 2 && r == 's':
				spelled.WriteRune('ſ')
			default:
				fmt.Fprintf(&spelled, `\u%04x`, r)
			}
		}
		return spelled.String()
	}
	names := regexp.MustCompile(`"[a-z_]+"`)
	for range 50 {
		for _, call := range fetchingCalls {
			body := names.ReplaceAllStringFunc(call[1], respell)
			if found, err := scanModelRequest([]byte(body), !strings.HasPrefix(call[0], messagesPath)); err != nil || found.fetch == "" {
				t.Fatalf("%s passes: %v", body, err)
			}
			// A body that is damaged anywhere is not taken for JSON.
			at := random.IntN(len(body))
			damaged := []byte(body[:at] + body[at+1:])
			if _, err := scanModelRequest(damaged, true); err == nil && !json.Valid(damaged) {
				t.Fatalf("%s was read", damaged)
			}
		}
	}
}
