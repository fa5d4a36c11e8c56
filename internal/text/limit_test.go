package text

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLimitWriter(t *testing.T) {
	for _, limitErr := range []error{nil, errors.New("too much")} {
		var kept strings.Builder
		w := &LimitWriter{W: &kept, Left: 5, Err: limitErr}
		if _, err := io.WriteString(w, "abc"); err != nil || w.Exceeded {
			t.Errorf("a write below the limit gave %v, exceeded %v", err, w.Exceeded)
		}
		for range 2 {
			n, err := io.WriteString(w, "defg")
			if !errors.Is(err, limitErr) || !w.Exceeded || err == nil && n != 4 {
				t.Errorf("a write past the limit gave %d, %v, exceeded %v", n, err, w.Exceeded)
			}
		}
		if kept.String() != "abcde" {
			t.Errorf("kept %q", kept.String())
		}
	}
}
