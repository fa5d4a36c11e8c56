package relay

import (
	"crypto/sha256"
	"slices"
	"testing"

	"agentbox/internal/rig/want"
	"agentbox/internal/store"
)

func TestTallyReadsEachAPIHoweverItIsCut(t *testing.T) {
	for answer, streamed := range map[string]bool{
		`{"model":"m","usage":{"input_tokens":1,"output_tokens":2,"cache_read_input_tokens":30,"cache_creation_input_tokens":400}}`: false,
		"event: message_start\r\n" + `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":1,"output_tokens":1,"cache_read_input_tokens":30,"cache_creation_input_tokens":400}}}` + "\r\n\r\n" +
			`data: {"type":"content_block_delta","delta":{"text":"\"usage\":{\"input_tokens\":99}"}}` + "\n\n" +
			`data: {"type":"message_delta","usage":{"output_tokens":2}}` + "\n\n": true,
		`data: {"type":"response.created","response":{"model":"m","usage":null}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"model":"m","usage":{"input_tokens":431,"output_tokens":2,"input_tokens_details":{"cached_tokens":30,"cache_write_tokens":400}}}}`: true,
		`data: {"model":"m","usage":{"prompt_tokens":431,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":30,"cache_write_tokens":400}}}` + "\n\ndata: [DONE]\n\n": true,
	} {
		for size := 1; size <= len(answer); size++ {
			var grown int64
			counted := tally{streamed: streamed, grew: func(n int64) { grown += n }}
			for piece := range slices.Chunk([]byte(answer), size) {
				_, err := counted.Write(piece)
				want.OK(t, err)
			}
			counted.flush()
			if counted.tokens != (store.Tokens{Input: 1, Output: 2, CacheRead: 30, CacheWrite: 400}) || grown != 433 || counted.model != "m" || !counted.whole {
				t.Fatalf("%s\nin pieces of %d gave %+v", answer, size, counted)
			}
		}
	}
}

func TestMeterStopsABudgetAndARunOfRepeats(t *testing.T) {
	for kind, c := range map[store.HaltKind]struct {
		budget   int64
		vary     byte
		admitted int
	}{store.OverBudget: {budget: 295, vary: 1, admitted: 30}, store.Repeating: {admitted: 20}} {
		state, box := store.At(t.TempDir()), store.Box{ID: "id", Name: "x", Fleet: store.Fleet{Budget: c.budget}}
		want.OK(t, state.Add(t.Context(), box))
		m, calls := newMeter(state, box), 0
		for ; calls < 100 && m.admit(t.Context()) == nil; calls++ {
			m.count(10)
			m.close(&tally{model: "m", tokens: store.Tokens{Input: 4, CacheRead: 6}, whole: true}, [sha256.Size]byte{1, c.vary * byte(calls)})
		}
		want.Equal(t, calls, c.admitted)
		box, err := state.Get("id")
		want.OK(t, err)
		want.Equal(t, box.Halt.Kind, kind)
		want.Says(t, newMeter(state, box).admit(t.Context()), "model calls are stopped")
		want.Equal(t, newMeter(state, box).usage.Total(), int64(10*calls))
	}
}
