package relay

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
)

func TestADenialGivesItsReason(t *testing.T) {
	for reason, told := range map[string]string{
		"":                           "the user said no",
		" \r\n":                      "the user said no",
		"not now,\r\n\tplease":       "the user said no: not now, please",
		"no\nok refs/heads/main\n\n": "the user said no: no ok refs/heads/main",
		"100%s \x1b[2J\x00 日本":       `the user said no: 100%s \x1b[2J\x00 日本`,
	} {
		want.Equal(t, Answer{Reason: reason}.Err().Error(), told)
	}
	want.OK(t, Answer{Yes: true}.Err())
}

func TestAReasonIsBoundedAndOnlyForADenial(t *testing.T) {
	longest := strings.Repeat("é", MaxReason)
	want.OK(t, Answer{Reason: longest}.Check())
	want.Says(t, Answer{Reason: longest + "x"}.Check(), "may have 1000")
	want.Says(t, Answer{Yes: true, Reason: "fine"}.Check(), "only a denial")
}

func TestAnyReasonIsOneLineOfText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := Answer{Reason: string(rapid.SliceOf(rapid.Byte()).Draw(t, "reason"))}.Err().Error()
		if !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("got %q", line)
		}
	})
}
