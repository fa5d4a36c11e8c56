package terminal

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRepliesAndPastesHoldNoKeys(t *testing.T) {
	for _, input := range []string{
		"\x1b[?1;2$y", "\x1b]ly\r\x1b\\", "\x1b]52;c;y\x18y\r\a", "\x1bP1$r\ay\r\x1b\\", "\x1b_Gy\r\x1b\\", "\x1by", "\x1bOy",
		pasteStart + "y\r\x1b]y\r" + pasteEnd,
	} {
		var d decoder
		var strokes []stroke
		for _, b := range []byte(input + "n") {
			strokes = append(strokes, d.feed([]byte{b})...)
		}
		if got := slices.Compact(strokes); !slices.Equal(got, []stroke{notAKey, 'n'}) {
			t.Errorf("%q gave %v", input, got)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := rapid.String().Draw(t, "line")
		columns := rapid.IntRange(2, 20).Draw(t, "columns")
		rows := wrap(line, columns)
		if strings.Join(rows, "") != line || slices.ContainsFunc(rows, func(row string) bool { return len([]rune(row)) > columns }) {
			t.Fatalf("got %q", rows)
		}
	})
}
