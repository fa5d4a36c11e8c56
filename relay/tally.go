package relay

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"agentbox/internal/store"
)

const (
	// maxEvent bounds one event of a streamed answer, or all of a plain one, that is read for its count.
	maxEvent = 16 << 20
	// maxCount bounds each figure, so that no sum overflows.
	maxCount = 1 << 40
)

// tally reads the count of tokens from an answer as it passes, in the form of any of the APIs.
// It also measures what the model wrote, for an answer whose count does not come.
type tally struct {
	// sent is set once the vendor has the call, and refused if it answers with an error status.
	sent    atomic.Bool
	refused bool

	model    string
	reported store.Tokens
	// whole is set once the count of the output has come, and failed once an event has reported an error.
	whole, failed bool
	// deltas and items are the bytes of output: in pieces, and as whole items. A stream may have both.
	deltas, items int64

	begun, streamed bool
	pending         []byte
}

// watch has the answer pass through the tally. With hideUsage, the box does not get the chunk that holds only the count.
func (t *tally) watch(response *http.Response, hideUsage bool) {
	body := io.TeeReader(response.Body, t)
	if hideUsage {
		body = &withoutUsageChunk{lines: bufio.NewReaderSize(body, 64<<10)}
		dropLength(response)
	}
	response.Body = decodedBody{ReadCloser: io.NopCloser(body), source: response.Body}
}

// Write tells a stream by its first bytes, which hold whatever content type a server names.
func (t *tally) Write(p []byte) (int, error) {
	if start := bytes.TrimSpace(p); !t.begun && len(start) > 0 {
		t.begun = true
		t.streamed = start[0] != '{'
	}
	for line := range bytes.Lines(p) {
		if len(t.pending) < maxEvent {
			t.pending = append(t.pending, line...)
		} else {
			t.items += int64(len(line))
		}
		if t.streamed && line[len(line)-1] == '\n' {
			t.flush()
		}
	}
	return len(p), nil
}

// counted is an answer, or one event of it.
type counted struct {
	Type, Model string
	Usage       *struct {
		Input      int64 `json:"input_tokens"`
		Output     int64 `json:"output_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`

		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		// OpenAI counts these among the input.
		InputParts  cacheParts `json:"input_tokens_details"`
		PromptParts cacheParts `json:"prompt_tokens_details"`
	}
	Message, Response *counted
	Error             any

	Delta, Item, Content, Output written
	Choices                      []struct{ Delta, Message written }
}

type cacheParts struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

// written is the length of the texts in a part of an answer, without the names and ids around them.
type written int64

func (w *written) UnmarshalJSON(data []byte) error {
	var value any
	err := json.Unmarshal(data, &value)
	*w = textLength(value)
	return err
}

func textLength(value any) (length written) {
	switch value := value.(type) {
	case string:
		return written(len(value))
	case []any:
		for _, item := range value {
			length += textLength(item)
		}
	case map[string]any:
		for key, item := range value {
			if key != "type" && key != "id" && key != "role" && key != "signature" {
				length += textLength(item)
			}
		}
	}
	return length
}

func (t *tally) flush() {
	data, isData := bytes.CutPrefix(t.pending, []byte("data:"))
	t.pending = t.pending[:0]
	if t.streamed && !isData || isEnd(data) {
		return
	}
	var event counted
	if _, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(data, &event)); broken {
		t.deltas += int64(len(data))
		return
	}
	answer := cmp.Or(event.Message, event.Response, &event)
	t.model = cmp.Or(answer.Model, t.model)
	t.failed = t.failed || event.Type == "error" || answer.Error != nil
	t.deltas += int64(event.Delta + event.Content)
	for _, choice := range event.Choices {
		t.deltas += int64(choice.Delta + choice.Message)
	}
	t.items = max(t.items+int64(event.Item), int64(answer.Output))
	if answer.Usage != nil {
		t.report(answer, event.Type)
	}
}

func isEnd(data []byte) bool { return string(bytes.TrimSpace(data)) == "[DONE]" }

func (t *tally) report(answer *counted, event string) {
	u := answer.Usage
	read := u.InputParts.Read + u.PromptParts.Read
	written := u.InputParts.Write + u.PromptParts.Write
	// A later count includes the earlier ones, or leaves them out.
	raise := func(count *int64, reported int64) { *count = max(*count, min(reported, maxCount)) }
	raise(&t.reported.Input, u.Input+u.Prompt-read-written)
	raise(&t.reported.Output, u.Output+u.Completion)
	raise(&t.reported.CacheRead, u.CacheRead+read)
	raise(&t.reported.CacheWrite, u.CacheWrite+written)
	t.whole = event != "message_start" && u.Output+u.Completion > 0
}

// result is what a call that has ended counts as: the vendor's figures, and an estimate for each that is missing.
// A call that the vendor never had, refused, or failed before the model had begun counts as nothing.
func (t *tally) result(call *modelCall) (model string, tokens store.Tokens) {
	t.flush()
	output := estimateTokens(max(t.deltas, t.items))
	tokens = t.reported
	if call.free || !t.sent.Load() || t.refused || t.failed && output == 0 && tokens.Total() == 0 {
		return "", store.Tokens{}
	}
	if tokens.Total() == tokens.Output {
		tokens.Input = call.input
	}
	if !t.whole && call.background {
		output = call.outputLimit
	}
	if !t.whole {
		tokens.Output = max(tokens.Output, output)
	}
	return fmt.Sprintf("%.100s", cmp.Or(t.model, call.model, "unknown")), tokens
}

// withoutUsageChunk drops the last chunk of a chat completion, whose empty list of choices breaks clients that have not asked for it.
type withoutUsageChunk struct {
	lines *bufio.Reader
	ready []byte
	err   error
}

func (r *withoutUsageChunk) Read(p []byte) (int, error) {
	for len(r.ready) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.ready, r.err = r.lines.ReadSlice('\n')
		if errors.Is(r.err, bufio.ErrBufferFull) {
			r.err = nil
		}
		var chunk counted
		if data, isData := bytes.CutPrefix(r.ready, []byte("data:")); isData && json.Unmarshal(data, &chunk) == nil && chunk.Usage != nil && len(chunk.Choices) == 0 {
			r.ready = nil
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
