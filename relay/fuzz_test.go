package relay

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// Whatever push a box asks for, nothing of it that passes the check can be an option or another refspec.
func FuzzPushRequest(f *testing.F) {
	f.Add([]byte(`{"updates": [{"ref": "refs/heads/a", "new": "` + strings.Repeat("a", 40) + `", "lease": "` + strings.Repeat("0", 40) + `"}]}`))
	f.Add([]byte(`{"updates": [{"ref": "refs/heads/*", "new": "--all"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var request guestapi.GitRequest
		if json.Unmarshal(data, &request) != nil || checkPush(request) != nil {
			return
		}
		for _, u := range request.Updates {
			if !strings.HasPrefix(u.Ref, "refs/") || strings.ContainsAny(u.Ref, ":* \n\x00") || strings.Trim(u.New+u.Lease, "0123456789abcdef") != "" {
				t.Errorf("%+v passed", u)
			}
		}
	})
}

type readOnly struct{ io.Reader }

func (readOnly) Write(p []byte) (int, error) { return len(p), nil }
func (readOnly) Close() error                { return nil }

func FuzzGreeting(f *testing.F) {
	f.Add([]byte(`{"protocol": 1, "arch": "amd64"}` + "\n\x00\x01\x00\x01\x00\x00\x00\x02\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l, err := link.Open(t.Context(), readOnly{bytes.NewReader(data)})
		if err != nil {
			return
		}
		<-l.CloseChan()
		if l.Hello.Protocol != link.Protocol {
			t.Errorf("protocol %d was accepted", l.Hello.Protocol)
		}
	})
}
