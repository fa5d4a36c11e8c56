package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/secretscan"
	"agentbox/internal/text"
)

const (
	// logTime is the layout of the time at the start of a line of the relay's log.
	logTime = "2006/01/02 15:04:05"
	removed = "[removed]"
	// maxMessage is the length at which a message is cut.
	maxMessage = 400
	// minSecret is the length below which a variable's value is too common to search for.
	minSecret = 6
)

var (
	// logRecord matches a line that log/slog wrote. Group 1 is the time, level and message, and group 2 the attributes.
	logRecord    = text.LazyRegexp(`^(\d{4}/\d\d/\d\d \d\d:\d\d:\d\d (?:INFO|WARN|ERROR) [^=]*?)((?: \w+=.*)?)$`)
	logAttribute = text.LazyRegexp(` (\w+)=("(?:[^"\\]|\\.)*"|\S*)`)
	// stackLine matches a goroutine's heading and a frame's file in a Go stack trace, and a panic that the runtime raised.
	stackLine = text.LazyRegexp(`^(goroutine \d+ \[[\w ,]+\]:|\t\S+\.go:\d+( \+0x[0-9a-f]+)?|(panic: runtime error|fatal error): [\w :\[\]-]+)$`)

	// quotedText runs from the first quotation mark to the last, or to the end if there is only one. An apostrophe in a word is none.
	quotedText   = text.LazyRegexp(`(?s)(^|\W)["'“‘](?:.*["'”’]|.*)`)
	urlLogin     = text.LazyRegexp(`://[^\s/]*@`)
	urlValues    = text.LazyRegexp(`(://[^\s?#]*)[?#]\S*`)
	emailAddress = text.LazyRegexp(`[\w.+-]+@[\w-]+(\.[\w-]+)+`)
	secretName   = text.LazyRegexp(`(?i)key|token|secret|passw|credential|auth|header|cookie`)
)

// summarize returns the first line of a message, without what it quotes. Later lines are often a program's output,
// and quoted text is often a part of a file or of a prompt.
func summarize(message string) string {
	unquoted := quotedText().ReplaceAllString(strings.TrimSpace(message), "$1"+removed)
	line, _, _ := strings.Cut(unquoted, "\n")
	// A cut may not leave the start of a secret, which the scan would miss. So it drops whole words.
	if len(line) > maxMessage {
		line = line[:max(0, strings.LastIndexByte(line[:maxMessage], ' '))] + " " + removed
	}
	return line
}

// safeLogLines returns the relay's own records and its stack traces. Any other line may have come from a box, so it is only counted.
func safeLogLines(log string) (lines []string) {
	others := 0
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		if record := logRecord().FindStringSubmatch(line); record != nil {
			lines = append(lines, record[1]+summarizeAttributes(record[2]))
		} else if stackLine().MatchString(line) {
			lines = append(lines, strings.TrimSpace(line))
		} else {
			others++
		}
	}
	if others > 0 {
		lines = append(lines, fmt.Sprintf("(%s left out)", text.Count(others, "other line")))
	}
	return lines
}

func summarizeAttributes(attributes string) string {
	var summary strings.Builder
	for _, attribute := range logAttribute().FindAllStringSubmatch(attributes, -1) {
		value := attribute[2]
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		fmt.Fprintf(&summary, " %s=%s", attribute[1], summarize(value))
	}
	return summary.String()
}

// redactor removes secrets and personal details from a line.
type redactor struct {
	// known replaces the values of the variables that hold secrets, and the home folder.
	known   *strings.Replacer
	scanner *secretscan.Scanner
}

func newRedactor(environment []string, home string) redactor {
	var secrets []string
	for _, variable := range environment {
		if name, value, _ := strings.Cut(variable, "="); secretName().MatchString(name) && len(value) >= minSecret {
			secrets = append(secrets, value)
		}
	}
	// Where one value starts with another, the longer must be tried first.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, removed)
	}
	if len(home) > 1 {
		pairs = append(pairs, home, "~")
	}
	return redactor{known: strings.NewReplacer(pairs...), scanner: secretscan.New("")}
}

func (r redactor) redact(line string) string {
	line = r.known.Replace(line)
	line = urlLogin().ReplaceAllString(line, "://")
	line = urlValues().ReplaceAllString(line, "$1")
	line = emailAddress().ReplaceAllString(line, removed)
	spans, err := r.scanner.Command(line)
	if err != nil {
		return removed
	}
	var kept strings.Builder
	end := 0
	for _, span := range spans {
		if span[0] >= end {
			kept.WriteString(line[end:span[0]] + removed)
		}
		end = max(end, span[1])
	}
	return text.Line(kept.String() + line[end:])
}
