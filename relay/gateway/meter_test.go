package gateway

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func countAnswer(t *testing.T, answer string, size int) (string, store.Tokens) {
	var counter tokenCounter
	counter.sent.Store(true)
	for piece := range slices.Chunk([]byte(answer), size) {
		_, err := counter.Write(piece)
		want.OK(t, err)
	}
	return counter.result(&modelCall{model: "asked", input: 1000})
}

func TestTokenCounterReadsEachAPIInPiecesOfAnySize(t *testing.T) {
	for _, answer := range []string{
		`{"model":"m","usage":{"input_tokens":1,"output_tokens":2,"cache_read_input_tokens":30,"cache_creation_input_tokens":400}}`,
		"event: message_start\r\n" + `data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":1,"output_tokens":1,"cache_read_input_tokens":30,"cache_creation_input_tokens":400}}}` + "\r\n\r\n" +
			`data: {"type":"content_block_delta","delta":{"text":"\"usage\":{\"input_tokens\":99}"}}` + "\n\n" +
			`data: {"type":"message_delta","usage":{"output_tokens":2}}` + "\n\n",
		`data: {"type":"response.created","response":{"model":"m","usage":null}}` + "\n\n" +
			`data: {"type":"response.completed","response":{"model":"m","usage":{"input_tokens":431,"output_tokens":2,"input_tokens_details":{"cached_tokens":30,"cache_write_tokens":400}}}}`,
		`data: {"model":"m","usage":{"prompt_tokens":431,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":30,"cache_write_tokens":400}}}` + "\n\ndata: [DONE]\n\n",
	} {
		for size := 1; size <= len(answer); size++ {
			if model, tokens := countAnswer(t, answer, size); tokens != (store.Tokens{Input: 1, Output: 2, CacheRead: 30, CacheWrite: 400}) || model != "m" {
				t.Fatalf("%s\nin pieces of %d gave %s %+v", answer, size, model, tokens)
			}
		}
	}
}

func TestTokenCounterEstimatesWhatIsNotReported(t *testing.T) {
	const start = `data: {"type":"message_start","message":{"usage":{"input_tokens":7,"output_tokens":1}}}` + "\n\n"
	estimated := store.Tokens{Input: 1000, Output: 100}
	for answer, tokens := range map[string]store.Tokens{
		start + `data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"TEXT"}}` + "\n\n":                    {Input: 7, Output: 100},
		`data: {"type":"response.output_text.delta","delta":"TEXT"}` + "\n\n" + `data: {"item":{"content":[{"text":"TEXT"}]}}`: estimated,
		`data: {"choices":[{"delta":{"content":"TEXT"}}]}` + "\n\ndata: [DONE]\n\n":                                            estimated,
		`{"content":[{"type":"text","text":"TEXT"}],"usage":{"input_tokens":0,"output_tokens":0}}`:                             estimated,
		`{"output":[{"content":[{"text":"TEXT"}]}]}`:                                                                           estimated,
		`{"output":"TEXT`: {Input: 1000, Output: 103},
		``:                {Input: 1000},
		`data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n": {},
	} {
		if _, got := countAnswer(t, strings.ReplaceAll(answer, "TEXT", strings.Repeat("word", 100)), 64); got != tokens {
			t.Errorf("%s\ngave %+v, want %+v", answer, got, tokens)
		}
	}
}

func TestAnImageIsNotEstimatedAsText(t *testing.T) {
	body := inContent(`{"type":"image","source":{"data":"` + strings.Repeat("A", 200_000) + `"}}`)
	request, err := http.NewRequest(http.MethodPost, messagesPath, nil)
	want.OK(t, err)
	call, err := prepareModelCall(request, []byte(body), store.Box{})
	if err != nil || call.input < minMediaTokens || call.input > 2*minMediaTokens {
		t.Errorf("got %d, %v", call.input, err)
	}
}

// thousandTokens is a request that is estimated at that many.
func thousandTokens(mark int) string {
	return fmt.Sprintf(`{"stream":true,"max_tokens":10,"input":"%03958d"}`, mark)
}

func TestABudgetAndTheStopForRepeatsHoldHoweverACallEnds(t *testing.T) {
	const event = `data: {"delta":"word"}` + "\n\n"
	begin := func(w http.ResponseWriter) {
		fmt.Fprint(w, event)
		w.(http.Flusher).Flush()
	}
	vendors := map[string]http.HandlerFunc{
		"no usage":              func(w http.ResponseWriter, _ *http.Request) { begin(w) },
		"cut before the answer": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"cut by the vendor":     func(w http.ResponseWriter, _ *http.Request) { begin(w); panic(http.ErrAbortHandler) },
		"cut by the box":        func(w http.ResponseWriter, r *http.Request) { begin(w); <-r.Context().Done() },
		"compressed, with usage": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "zstd")
			fmt.Fprint(w, compressed(t, "zstd", `{"usage":{"input_tokens":999,"output_tokens":1}}`))
		},
	}
	limits := map[store.HaltKind]struct {
		budget, admitted int64
		step             int
	}{store.OverBudget: {budget: 4500, step: 1, admitted: 5}, store.Repeating: {admitted: 20}}
	for name, vendor := range vendors {
		for kind, limit := range limits {
			t.Run(name+"/"+string(kind), func(t *testing.T) {
				g := newGatewayRig(t, store.Box{QueueState: store.QueueState{Budget: limit.budget}}, func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					vendor(w, r)
				})
				paths := []string{messagesPath, responsesPath, responsesPath + "/compact", chatPath}
				var calls sync.WaitGroup
				for i := range 30 {
					calls.Go(func() {
						if response, err := g.open(paths[i%len(paths)], thousandTokens(i*limit.step)); err == nil {
							_ = response.Body.Close()
						}
					})
				}
				calls.Wait()
				want.Equal(t, g.calls.Load(), limit.admitted)
				box, err := g.state.Get(boxID)
				want.OK(t, err)
				want.Equal(t, box.Halt.Kind, kind)
				want.Says(t, NewMeter(g.state, box.ID).admit(t.Context(), &modelCall{}), "model calls are stopped")
				want.Equal(t, NewMeter(g.state, box.ID).usage.Total()/1000, limit.admitted)
			})
		}
	}
}

func TestRefusedCallsAndTokenCountsCostNothing(t *testing.T) {
	g := newGatewayRig(t, store.Box{QueueState: store.QueueState{Budget: 1}}, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/count_tokens") {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	for range 25 {
		g.expect(g.post(messagesPath, thousandTokens(0)), "429 ")
		g.expect(g.post(messagesPath+"/count_tokens", thousandTokens(0)), "200 ")
	}
}

func TestAChatCompletionIsAskedForItsUsage(t *testing.T) {
	const chunk = `data: {"choices":[{"delta":{}}]}` + "\n"
	const usage = `data: {"choices":[],"usage":{"prompt_tokens":600,"completion_tokens":1}}` + "\n"
	g := newGatewayRig(t, store.Box{QueueState: store.QueueState{Budget: 1200}}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, chunk)
		if strings.Contains(string(body), `"include_usage":true`) {
			fmt.Fprint(w, usage)
		}
	})
	want.Equal(t, g.post(chatPath, `{"stream":true,"stream_options":{"include_usage":false}}`), "200 "+chunk)
	want.Equal(t, g.post(chatPath, `{"stream":true,"stream_options":{"include_usage":true}}`), "200 "+chunk+usage)
	g.expect(g.post(chatPath, `{"stream":true}`), "used 1202 tokens")
}
