package doctor

import (
	"bytes"
	"errors"
	"log"
	"log/slog"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
)

// logged returns what the relay's log has after a warning with that error.
func logged(message string) string {
	var out bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&out)
	slog.Warn("land the box's commits", "box", "4be1c07a9d52", "error", errors.New(message))
	return out.String()
}

func TestReportOfAWarning(t *testing.T) {
	redactor := newRedactor([]string{"NPM_TOKEN=plain-words", "DB_PASSWORD=plain-words-too", "EDITOR=connection"}, "/home/me")
	token := "ghp_" + "x7Kq2LmN9pRs4TuV8wYz1AbC3dEf5GhJ6kMo"
	for message, safe := range map[string]string{
		"connection refused":                                    "connection refused",
		"the box's branch isn't there":                          "the box's branch isn't there",
		"open /home/me/shop/.git: permission denied":            "open ~/shop/.git: permission denied",
		"git fetch failed\nfatal: line 1 of a private file":     "git fetch failed",
		`parse "fix the \"login\" page": invalid syntax`:        "parse [removed]: invalid syntax",
		"bad \"a\"b\nc\" here":                                  "bad [removed] here",
		`unexpected 'the start of a prompt`:                     "unexpected [removed]",
		"get https://me:pass@git.example/x?sig=abc#def: denied": "get https://git.example/x denied",
		"refused plain-words-too and plain-words":               "refused [removed] and [removed]",
		"no account for me@example.com":                         "no account for [removed]",
		"refused " + token + " again":                           "refused [removed] again",
		"colour \x1b[31m":                                       `colour \x1b[31m`,
	} {
		lines := safeLogLines(logged(message))
		want.Equal(t, len(lines), 1)
		want.Equal(t, redactor.redact(lines[0])[len(logTime):], " WARN land the box's commits box=4be1c07a9d52 error="+safe)
	}
}

func TestReportKeepsStackTracesAndCountsOtherLines(t *testing.T) {
	lines := safeLogLines("panic: runtime error: index out of range [3] with length 2\n\ngoroutine 7 [running]:\n" +
		"agentbox/relay.serve({0xc0})\n\tagentbox/relay/relay.go:90 +0x1d\nThe agent said: a private answer\n")
	want.Equal(t, lines, []string{
		"panic: runtime error: index out of range [3] with length 2", "goroutine 7 [running]:", "agentbox/relay/relay.go:90 +0x1d", "(3 other lines left out)",
	})
}

func TestReportNeverHasQuotedTextOrLaterLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		private := rapid.String().Draw(t, "before") + "PRIVATE" + rapid.String().Draw(t, "after")
		form := rapid.SampledFrom([]string{`bad value "%s" in line 2`, "bad value '%s'", "it failed:\n%s"}).Draw(t, "form")
		if report := strings.Join(safeLogLines(logged(strings.Replace(form, "%s", private, 1))), "\n"); strings.Contains(report, "PRIVATE") {
			t.Fatalf("the report has %s", report)
		}
	})
}

func TestReportNamesVariablesWithoutTheirValues(t *testing.T) {
	want.Equal(t, describeVariables([]string{"TERM=xterm", "https_proxy=http://me:pw@proxy", "ANTHROPIC_API_KEY=key", "CUSTOMER=acme"}),
		[]string{"ANTHROPIC_API_KEY", "TERM=xterm", "https_proxy"})
}
