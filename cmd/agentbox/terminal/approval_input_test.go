package terminal

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestTypedAnswers(t *testing.T) {
	for input, c := range map[string]struct {
		approves, denies bool
		reason           string
	}{
		"y":                          {approves: true},
		" YES":                       {approves: true},
		"yes please":                 {},
		"okay":                       {},
		"éy":                         {},
		"now":                        {},
		"n":                          {denies: true},
		"No, not today":              {denies: true, reason: "not today"},
		"n über 日本語\x7f":             {denies: true, reason: "über 日本"},
		"n keep\x1b[?1;2cy":          {denies: true, reason: "keepy"},
		"n a\xc2\x9b\xff\xe6\x1b[Ab": {denies: true, reason: "ab"},
	} {
		var d decoder
		typed := ""
		for _, s := range d.feed([]byte(input)) {
			typed = edit(typed, s)
		}
		if reason, denies := parseDenial(typed); approves(typed) != c.approves || denies != c.denies || reason != c.reason {
			t.Errorf("%q gave the line %q", input, typed)
		}
	}
}

func TestThePromptShowsTheEndOfALongLine(t *testing.T) {
	want.Equal(t, promptFor("n "+strings.Repeat("x", 50)+" the end", 20), "Approve? xx the end_")
}
