package relay

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"agentbox/internal/store"
)

const (
	// bytesPerToken turns text into an estimate, where the vendor reports no count.
	bytesPerToken = 4
	// usualOutputLimit stands in for the limit of a call that states none.
	usualOutputLimit = 32_000
)

// modelCall is a request that is ready to be passed on.
type modelCall struct {
	body []byte
	// checked is set if the body is JSON that has been judged as such, and so must be read as nothing else.
	checked bool
	// askedForUsage is set if the gateway, and not the box, has asked for the count of tokens.
	askedForUsage bool

	// free is set for a call that no vendor bills.
	free   bool
	digest [sha256.Size]byte
	model  string
	// input is an estimate, and outputLimit the most that the model may write. Both are in tokens.
	input, outputLimit int64
	// background is set if the model goes on after the vendor has answered.
	background bool
}

// prepareModelCall refuses a request that the box's network does not allow.
func prepareModelCall(request *http.Request, body []byte, box store.Box) (*modelCall, error) {
	path := request.URL.Path
	call := &modelCall{body: body, digest: sha256.Sum256(body), free: request.Method == http.MethodGet || strings.HasSuffix(path, "/count_tokens")}
	if len(body) == 0 {
		return call, nil
	}
	call.checked = !box.Network.IsOpen()
	if call.checked && strings.HasPrefix(request.Header.Get("Originator"), "codex") {
		call.body = withCachedSearch(call.body)
	}
	if strings.HasSuffix(path, "/chat/completions") {
		call.body, call.askedForUsage = withUsage(call.body)
	}
	found, err := scanModelRequest(call.body, !strings.HasPrefix(path, "/v1/messages"))
	switch {
	case !call.checked:
	case err != nil:
		return nil, fmt.Errorf("under the network %s a model call has to be JSON that the gateway can check: %w", box.Network.Mode, err)
	case found.fetch != "":
		return nil, fmt.Errorf("under the network %s the vendor may not fetch an address for the box, and this call has %s\n"+
			"Send the content itself, or use a box with --network open", box.Network.Mode, found.fetch)
	}
	call.model = found.model
	call.input = estimateTokens(int64(len(body))-found.mediaBytes) + found.mediaTokens
	call.outputLimit = cmp.Or(found.outputLimit, usualOutputLimit)
	call.background = found.background
	return call, nil
}

func estimateTokens(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

func (c *modelCall) attachTo(request *http.Request) {
	request.TransferEncoding = nil
	request.Trailer = nil
	request.ContentLength = int64(len(c.body))
	request.Body = nil
	if len(c.body) == 0 {
		return
	}
	request.Body = io.NopCloser(bytes.NewReader(c.body))
	if c.checked {
		request.Header.Set("Content-Type", "application/json")
	}
}

type rawObject = map[string]json.RawMessage

// withUsage has a streamed chat completion end with its count of tokens, and reports whether the box had not asked for that.
func withUsage(body []byte) (_ []byte, added bool) {
	var request, options rawObject
	if json.Unmarshal(body, &request) != nil || string(request["stream"]) != "true" {
		return body, false
	}
	if json.Unmarshal(request["stream_options"], &options) != nil || options == nil {
		options = rawObject{}
	}
	if string(options["include_usage"]) == "true" {
		return body, false
	}
	options["include_usage"] = json.RawMessage("true")
	request["stream_options"] = encodeRaw(options)
	return encodeRaw(request), true
}

// withCachedSearch keeps the web search that Codex offers to some models by itself to the vendor's cache, where it opens no page.
func withCachedSearch(body []byte) []byte {
	var request rawObject
	var tools []rawObject
	if json.Unmarshal(body, &request) != nil || json.Unmarshal(request["tools"], &tools) != nil {
		return body
	}
	for _, tool := range tools {
		if string(tool["type"]) == `"web_search"` {
			tool["external_web_access"] = json.RawMessage("false")
			delete(tool, "indexed_web_access")
			request["tools"] = encodeRaw(tools)
			return encodeRaw(request)
		}
	}
	return body
}

func encodeRaw(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // All of it was read as JSON.
	return encoded.Bytes()
}
