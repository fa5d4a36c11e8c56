package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"
)

const token = "made-up-token"

func TestWhatIsRetriedAndWhen(t *testing.T) {
	const dropped = 0
	backOff := []time.Duration{1, 2, 4}
	for name, test := range map[string]struct {
		request   Request
		status    int
		header    http.Header
		seconds   []time.Duration
		uncertain bool
	}{
		"a read in an outage":     {Request{Method: "GET"}, 502, nil, backOff, true},
		"a create in an outage":   {Request{Method: "POST"}, 504, nil, nil, true},
		"a create that is lost":   {Request{Method: "POST"}, dropped, nil, nil, true},
		"a harmless one, lost":    {Request{Method: "POST", Repeatable: true}, dropped, nil, backOff, true},
		"a refusal":               {Request{Method: "GET"}, 400, nil, nil, false},
		"a redirect":              {Request{Method: "GET"}, 307, http.Header{"Location": {"/elsewhere"}}, nil, false},
		"a limit":                 {Request{Method: "POST"}, 429, http.Header{"Retry-After": {"soon"}}, backOff, false},
		"the longer of two":       {Request{Method: "POST"}, 429, http.Header{"Retry-After": {"3"}, "Retry-After-Create": {"9"}}, []time.Duration{9, 9, 9}, false},
		"a date that has passed":  {Request{Method: "GET"}, 429, http.Header{"Retry-After": {"Wed, 01 Jan 2020 00:00:00 GMT"}}, []time.Duration{0, 0, 0}, false},
		"a wait that is too long": {Request{Method: "GET"}, 429, http.Header{"Retry-After": {"3600"}}, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				calls.Add(1)
				if test.status == dropped {
					panic(http.ErrAbortHandler)
				}
				for name, values := range test.header {
					w.Header()[name] = values
				}
				w.WriteHeader(test.status)
			}))
			defer server.Close()
			var seconds []time.Duration
			client := Client{Base: server.URL, Token: token, Sleep: func(_ context.Context, d time.Duration) error {
				seconds = append(seconds, d/time.Second)
				return nil
			}}
			err := client.Do(t.Context(), test.request, nil)
			if err == nil || Status(err) != test.status || Uncertain(err) != test.uncertain {
				t.Errorf("the error is %v, and uncertain: %t", err, Uncertain(err))
			}
			if !slices.Equal(seconds, test.seconds) || int(calls.Load()) != len(seconds)+1 {
				t.Errorf("%d calls with waits of %d seconds, want waits of %d", calls.Load(), seconds, test.seconds)
			}
		})
	}
}

func TestBodies(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		fmt.Fprint(w, r.Header["Authorization"], r.Header["Content-Type"], string(body), err)
	}))
	defer server.Close()
	client := Client{Base: server.URL, Token: token}
	for want, body := range map[string]any{
		"[application/json][1]":         []int{1},
		"[application/octet-stream]raw": []byte("raw"),
	} {
		var got []byte
		err := client.Do(t.Context(), Request{Method: http.MethodPost, Body: body}, &got)
		want = "[Bearer " + token + "] " + want + "<nil>"
		if err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	if err := client.Do(t.Context(), Request{Method: http.MethodPost}, &struct{}{}); !Uncertain(err) {
		t.Errorf("a reply that is not JSON: %v", err)
	}
}

func TestMessagesAreShortTextWithoutTheToken(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body any = map[string]string{"message": rapid.String().Draw(t, "before") + token + rapid.StringN(0, 1000, -1).Draw(t, "after")}
		if rapid.Bool().Draw(t, "nested") {
			body = map[string]any{"error": body}
		}
		reply, err := json.Marshal(body)
		if err != nil {
			t.Fatal(err)
		}
		got := parseError(&http.Response{StatusCode: http.StatusBadRequest}, reply, token).Message
		if got == "Bad Request" || strings.Contains(got, token) || strings.ContainsFunc(got, unicode.IsControl) || len([]rune(got)) > maxMessage {
			t.Fatalf("the message is %q", got)
		}
	})
}

func TestCheckBase(t *testing.T) {
	for base, ok := range map[string]bool{
		"https://api.example/v1": true, "http://127.0.0.1:80": true, "http://[::1]/api": true, "http://localhost": true,
		"http://api.example": false, "http://localhost.example": false, "https://user:secret@api.example": false, "api.example": false, "": false,
	} {
		if err := CheckBase(base); (err == nil) != ok {
			t.Errorf("%q: %v", base, err)
		}
	}
}

func TestPollEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := Poll(ctx, func() (bool, error) { cancel(); return false, nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestGraceLetsOnlyTheAttemptInProgressFinish(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		calls.Add(1)
		interrupt()
	}))
	defer server.Close()
	client := Client{Base: server.URL}
	request := Request{Method: http.MethodPost, Grace: time.Minute}
	if err := client.Do(ctx, request, nil); err != nil {
		t.Errorf("the interrupted request: %v", err)
	}
	if err := client.Do(ctx, request, nil); !errors.Is(err, context.Canceled) || calls.Load() != 1 {
		t.Errorf("after the interruption: %v, with %d calls in all", err, calls.Load())
	}
}
