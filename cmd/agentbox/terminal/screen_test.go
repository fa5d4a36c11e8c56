package terminal

import (
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// restoration returns what a screen writes when it is released after output.
func restoration(t rapid.TB, cutShort bool, output ...string) string {
	t.Helper()
	var out strings.Builder
	s := &screen{out: &out}
	for _, chunk := range output {
		if _, err := io.WriteString(s, chunk); err != nil {
			t.Fatal(err)
		}
	}
	if err := s.release(cutShort); err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(s, "too late"); err != nil {
		t.Fatal(err)
	}
	rest, ok := strings.CutPrefix(out.String(), strings.Join(output, ""))
	if !ok {
		t.Fatalf("the output was changed to %q", out.String())
	}
	return rest
}

var leftovers = []struct{ name, output, undo string }{
	{"text", "héllo ě\r\n\x1b[2J\x1b[H", ""},
	{"all put back", "\x1b[?1049h\x1b[?25l\x1b[31m\x1b=\x1b[>1u\x1b[<u\x1b>\x1b[0m\x1b[?25h\x1b[?1049l", ""},
	{"full reset", "\x1b[?1049;1000h\x1bc", ""},
	{"queries", "\x1b[?u\x1b[>c\x1b[?2026$p\x1b]11;?\a\x1b[?4m", ""},
	{"alternate screen", "\x1b[?1049h", "\x1b[?1049l"},
	{"old alternate screen", "\x1b[?47h", "\x1b[?47l"},
	{"mouse", "\x1b[?1002;1006h", "\x1b[?1002l\x1b[?1006l"},
	{"focus and paste", "\x1b[?1004h\x1b[?2004h", "\x1b[?1004l\x1b[?2004l"},
	{"cursor", "\x1b[?25l\x1b[5 q", "\x1b[0 q\x1b[?25h"},
	{"keypad", "\x1b[?1h\x1b=", "\x1b>\x1b[?1l"},
	{"insert", "\x1b[4h", "\x1b[4l"},
	{"modifyOtherKeys", "\x1b[>4;2m", "\x1b[>4m"},
	{"kitty flags pushed", "\x1b[>1u\x1b[>5u\x1b[=3u", "\x1b[<2u"},
	{"kitty flags set", "\x1b[=1;1u", "\x1b[=0u"},
	{"kitty flags on both screens", "\x1b[>1u\x1b[?1049h\x1b[>1u\x1b[>1u", "\x1b[<2u\x1b[?1049l\x1b[<1u"},
	{"black", "\x1b[38;2;0;0;0m", "\x1b[m"},
	{"background", "\x1b]11;#000000\x1b\\", "\x1b]111\x1b\\"},
	{"palette", "\x1b]4;1;red\a", "\x1b]104\x1b\\"},
	{"hyperlink", "\x1b]8;;https://example.com\a", "\x1b]8;;\x1b\\"},
	{"line drawing", "\x1b(0\x0e", "\x0f\x1b(B"},
	{"scroll region", "\x1b[2;10r", "\x1b7\x1b[r\x1b8"},
	{"half a sequence", "\x1b[?10", "\x18"},
	{"half a string", "\x1b]0;title", "\x18\x1b\\"},
}

func TestScreenUndoesOnlyWhatWasLeft(t *testing.T) {
	for _, c := range leftovers {
		if got := restoration(t, false, c.output); got != c.undo {
			t.Errorf("%s: got %q, want %q", c.name, got, c.undo)
		}
	}
}

func TestScreenEndsALineThatWasCutShort(t *testing.T) {
	for output, want := range map[string]string{"": "", "$ ": "\r\n", "done\r\n": "", "\x1b[?1049h$ ": "\x1b[?1049l"} {
		if got := restoration(t, true, output); got != want {
			t.Errorf("after %q: got %q, want %q", output, got, want)
		}
	}
}

func TestNothingIsLeftWhereverOutputStops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var output string
		for _, c := range rapid.SliceOf(rapid.SampledFrom(leftovers)).Draw(t, "pieces") {
			output += c.output
		}
		output = output[:rapid.IntRange(0, len(output)).Draw(t, "end")]
		split := rapid.IntRange(0, len(output)).Draw(t, "split")
		undo := restoration(t, true, output[:split], output[split:])
		if left := restoration(t, true, output, undo); left != "" {
			t.Errorf("%q is still needed after %q", left, undo)
		}
	})
}
