package relay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"agentbox/internal/store"
)

// maxEvent bounds one event of a streamed answer, or all of a plain one, that is read for its count.
const maxEvent = 16 << 20

// tally reads the count of tokens from an answer as it passes, in the form of any of the APIs.
type tally struct {
	streamed bool
	// grew is told of each addition to tokens.
	grew func(int64)

	model  string
	tokens store.Tokens
	// whole is set once the count of the output has come.
	whole   bool
	pending []byte
}

func (t *tally) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if len(t.pending) < maxEvent {
			t.pending = append(t.pending, line...)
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
}

type cacheParts struct {
	Read  int64 `json:"cached_tokens"`
	Write int64 `json:"cache_write_tokens"`
}

func (t *tally) flush() {
	data := bytes.TrimPrefix(t.pending, []byte("data:"))
	t.pending = t.pending[:0]
	var event counted
	if !bytes.Contains(data, []byte(`"usage"`)) || json.Unmarshal(data, &event) != nil {
		return
	}
	answer := cmp.Or(event.Message, event.Response, &event)
	u := answer.Usage
	if u == nil {
		return
	}
	read, written := u.InputParts.Read+u.PromptParts.Read, u.InputParts.Write+u.PromptParts.Write
	// A later count includes the earlier ones, or leaves them out.
	before := t.tokens
	t.tokens = store.Tokens{
		Input: max(before.Input, u.Input+u.Prompt-read-written), Output: max(before.Output, u.Output+u.Completion),
		CacheRead: max(before.CacheRead, u.CacheRead+read), CacheWrite: max(before.CacheWrite, u.CacheWrite+written),
	}
	t.model, t.whole = fmt.Sprintf("%.100s", cmp.Or(answer.Model, t.model, "unknown")), event.Type != "message_start"
	t.grew(t.tokens.Total() - before.Total())
}
