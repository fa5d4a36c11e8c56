package terminal

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that every run checks the same cases. -rapid.seed=0 tries new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

const ctrlA Prefix = 1

func TestParsePrefix(t *testing.T) {
	for in, want := range map[string]string{
		"ctrl+a": "Ctrl+a", "Ctrl-A": "Ctrl+a", "C-b": "Ctrl+b", "^z": "Ctrl+z",
		"ctrl+]": "Ctrl+]", `C-\`: `Ctrl+\`, "^^": "Ctrl+^", "None": "none", "": "none",
	} {
		if got, err := ParsePrefix(in); err != nil || got.String() != want {
			t.Errorf("%q gave %v, %v; want %s", in, got, err, want)
		}
	}
	for _, in := range []string{"a", "ctrl+", "ctrl+ab", "alt+a", "ctrl+1", "ctrl+é", "ctrl+[", "ctrl+m", "ctrl+i"} {
		if got, err := ParsePrefix(in); err == nil {
			t.Errorf("%q gave %v, want an error", in, got)
		}
	}
}

// typeInto feeds f each read in turn, and pauses after the last. An empty read stands for a pause too.
func typeInto(f *filter, reads ...string) (sent string, detached bool) {
	for _, read := range reads {
		out, cmd := f.feed([]byte(read))
		sent += string(out)
		if cmd == detach {
			return sent, true
		}
		if read == "" {
			sent += string(f.flush())
		}
	}
	return sent + string(f.flush()), false
}

func TestFilter(t *testing.T) {
	const paste = pasteStart + "\x01d\x1b[97;5ud\x1b" + pasteEnd
	for name, c := range map[string]struct {
		prefix      Prefix
		typed, sent string
		detached    bool
	}{
		"plain keys":          {ctrlA, "d\x1b[Aé\x1bd\x1b", "d\x1b[Aé\x1bd\x1b", false},
		"detach":              {ctrlA, "ls\x01d", "ls", true},
		"ctrl still held":     {ctrlA, "\x04\x01\x04", "\x04", true},
		"CSI u, ctrl held":    {ctrlA, "\x1b[97;5u\x1b[100;5u", "", true},
		"prefix alone":        {ctrlA, "\x01", "", false},
		"prefix twice":        {ctrlA, "\x01\x01d", "\x01d", false},
		"another key":         {ctrlA, "\x01xd\x01D\x01\x1b[A\x01\x1b", "\x01xd\x01D\x01\x1b[A\x01\x1b", false},
		"alt+d":               {ctrlA, "\x01\x1bd", "\x01\x1bd", false},
		"no prefix":           {0, "\x01d\x00d", "\x01d\x00d", false},
		"other prefix":        {2, "\x01d\x02d", "\x01d", true},
		"CSI u":               {ctrlA, "\x1b[97;5ud", "", true},
		"CSI u twice":         {ctrlA, "\x1b[97;5u\x1b[97;5u", "\x1b[97;5u", false},
		"CSI u, another key":  {ctrlA, "\x1b[97;5ux", "\x1b[97;5ux", false},
		"CSI u, num lock":     {ctrlA, "\x1b[97;133u\x1b[100;129u", "", true},
		"CSI u, Cyrillic":     {ctrlA, "\x1b[1092::97;5u\x1b[1074::100u", "", true},
		"CSI u, punctuation":  {0x1d, "\x1b[93;5ud", "", true},
		"CSI u, shifted":      {0x1f, "\x1b[45:95;6ud", "", true},
		"more modifiers":      {ctrlA, "\x1b[97;6ud\x1b[97;7ud", "\x1b[97;6ud\x1b[97;7ud", false},
		"modifyOtherKeys":     {ctrlA, "\x1b[27;5;97~d", "", true},
		"keys going up":       {ctrlA, "\x1b[97;5:1u\x1b[97;5:3u\x1b[57442;1:3u\x1b[100u", "\x1b[97;5:3u\x1b[57442;1:3u", true},
		"mouse and focus":     {ctrlA, "\x01\x1b[<35;1;1M\x1b[Id", "\x1b[<35;1;1M\x1b[I", true},
		"paste":               {ctrlA, paste + "\x01d", paste, true},
		"paste after prefix":  {ctrlA, "\x01" + paste + "d", "\x01" + paste + "d", false},
		"unfinished sequence": {ctrlA, "\x1b[1;\x01d", "\x1b[1;", true},
	} {
		t.Run(name, func(t *testing.T) {
			for _, reads := range [][]string{{c.typed}, strings.Split(c.typed, "")} {
				if sent, detached := typeInto(&filter{prefix: c.prefix}, reads...); sent != c.sent || detached != c.detached {
					t.Errorf("%q sent %q, detached %v; want %q, %v", reads, sent, detached, c.sent, c.detached)
				}
			}
		})
	}
}

func TestPasteArrivesWholeHoweverItIsSplitOrDelayed(t *testing.T) {
	piece := rapid.SampledFrom([]string{"\x01", "d", "\x1b", "[", "201", "\x1b[97;5u", pasteStart, "\r", strings.Repeat("1", maxSequence)})
	rapid.Check(t, func(t *rapid.T) {
		paste := pasteStart + strings.Join(rapid.SliceOf(piece).Draw(t, "pieces"), "") + pasteEnd
		var reads []string
		for rest := paste; rest != ""; {
			size := rapid.IntRange(0, len(rest)).Draw(t, "size")
			reads = append(reads, rest[:size])
			rest = rest[size:]
		}
		if sent, detached := typeInto(&filter{prefix: ctrlA}, append(reads, "\x01d")...); sent != paste || !detached {
			t.Errorf("sent %q, detached %v", sent, detached)
		}
	})
}
