package relay

import (
	"bytes"
	"io"
	"testing"

	"agentbox/internal/link"
)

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
