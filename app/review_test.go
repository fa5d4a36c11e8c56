package app

import (
	"io"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestHeadKeepsWholeLines(t *testing.T) {
	const whole = "one\ntwo\nthree"
	for limit, wanted := range map[int64]string{2: "", 4: "one\n", 10: "one\ntwo\n", int64(len(whole)): whole} {
		start, cut, err := Head(limit, func(out io.Writer) error {
			_, err := io.WriteString(out, whole)
			return err
		})
		want.OK(t, err)
		want.Equal(t, start, wanted)
		want.Equal(t, cut, wanted != whole)
	}
}
