package text_test

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"agentbox/internal/text"
)

// TestMain fixes the seed, so that every run checks the same cases. -rapid.seed=0 tries new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// awkward makes strings rich in controls, line ends and broken runes.
var awkward = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(
		rapid.SampledFrom([]string{"\r", "\n", "\r\n", "\t", "\x1b[2J", "\u009b", "\u202e", "\u2066", "é", "😀", "\xf0\x9f", "\xe2"}),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 1, 4), func(b []byte) string { return string(b) }),
		rapid.StringN(0, 4, -1),
	)
	return strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "")
})

func expect(t rapid.TB, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLineAndBlock(t *testing.T) {
	const plain = "café 👩\u200d💻 C:\\new \ufffd"
	for _, c := range []struct{ in, line, block string }{
		{plain, plain, plain},
		{"a\tb\r\nc\n", `a\tb\r\nc\n`, "a\tb\nc\n"},
		{"bad\rgood", `bad\rgood`, `bad\rgood`},
		{"\x1b[2J\x00\x7f", `\x1b[2J\x00\x7f`, `\x1b[2J\x00\x7f`},
		{"\u009b\x9b\xe2\x80", `\u009b\x9b\xe2\x80`, `\u009b\x9b\xe2\x80`},
		{"\u202egpj.exe\u2028", `\u202egpj.exe\u2028`, `\u202egpj.exe\u2028`},
	} {
		expect(t, text.Line(c.in), c.line)
		expect(t, text.Block(c.in), c.block)
	}
}

func TestOnlyTextComesOut(t *testing.T) {
	unsafe := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
	rapid.Check(t, func(t *rapid.T) {
		in := awkward.Draw(t, "in")
		line := text.Line(in)
		block := text.Block(in)
		for _, out := range []string{line, strings.NewReplacer("\n", "", "\t", "").Replace(block)} {
			if !utf8.ValidString(out) || strings.ContainsFunc(out, unsafe) {
				t.Errorf("%q is not plain text", out)
			}
		}
		expect(t, text.Line(line), line)
		expect(t, text.Block(block), block)
	})
}

func TestWriterMatchesBlockHoweverItIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := awkward.Draw(t, "in")
		var out strings.Builder
		w := text.NewWriter(&out)
		for rest := in; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			if n, err := io.WriteString(w, rest[:size]); n != size || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, size, err)
			}
			rest = rest[size:]
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		expect(t, out.String(), text.Block(in))
	})
}

func TestWriterReportsFailure(t *testing.T) {
	reader, broken := io.Pipe()
	reader.CloseWithError(os.ErrClosed)
	w := text.NewWriter(broken)
	if _, err := io.WriteString(w, "text\r"); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Write: %v", err)
	}
	if err := w.Close(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Close: %v", err)
	}
}

func TestJSONIsSafeAndKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := strings.ToValidUTF8(awkward.Draw(t, "value"), "") + "\\\x7f"
		encoded, err := json.Marshal(value)
		shown := text.JSON(string(encoded))
		var decoded string
		if err := errors.Join(err, json.Unmarshal([]byte(shown), &decoded)); err != nil {
			t.Fatal(err)
		}
		expect(t, decoded, value)
		expect(t, text.Line(shown), shown)
	})
}

func TestQuote(t *testing.T) {
	expect(t, text.Quote("git", "log", "--format=%H", "a/b.c", "X=1", "if"), "git log --format=%H a/b.c X=1 if")
	expect(t, text.Quote("X=1", "", "it's", "~", "*", "=ls", "a\n"), `'X=1' '' 'it'\''s' '~' '*' '=ls' 'a`+"\n'")
	expect(t, text.Quote("if"), "'if'")
}

func TestQuoteSurvivesAShell(t *testing.T) {
	word := rapid.OneOf(awkward, rapid.StringOf(rapid.RuneFrom([]rune("a=~*?[]{},$`'\"\\ #!;&|()%"))))
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(rapid.Map(word, strings.NewReplacer("\x00", "").Replace), 1, 5).Draw(t, "args")
		shell := exec.Command("sh", "-c", `printf '%s\0' `+text.Quote(args...))
		shell.Dir = dir
		shell.Env = []string{"HOME=" + dir}
		out, err := shell.Output()
		if err != nil {
			t.Fatal(err)
		}
		expect(t, string(out), strings.Join(args, "\x00")+"\x00")
	})
}

func TestBytes(t *testing.T) {
	for n, want := range map[int64]string{
		0: "0 B", 1023: "1023 B", 1024: "1 KiB", 1<<20 - 1: "1 MiB", 3 << 19: "1.5 MiB", -2048: "-2 KiB", math.MaxInt64: "8 EiB",
	} {
		expect(t, text.Bytes(n), want)
	}
}

func TestCount(t *testing.T) {
	expect(t, text.Count(1, "file"), "1 file")
	expect(t, text.Count(0, "file"), "0 files")
	expect(t, text.Count(2, "box"), "2 boxes")
	expect(t, text.Count(2, "stash entry"), "2 stash entries")
	expect(t, text.Count(2, "key"), "2 keys")
}

func TestSome(t *testing.T) {
	names := []string{"a", "b", "c\n", "d", "e"}
	expect(t, text.Some(nil, 2), "")
	expect(t, text.Some(names[:1], 2), "a")
	expect(t, text.Some(names[:3], 3), `a, b and c\n`)
	expect(t, text.Some(names, 2), "a, b and 3 more")
	expect(t, text.Some(names, 0), "a and 4 more")
}
