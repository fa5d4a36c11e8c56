package terminal

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentbox/internal/text"
)

// maxTyped limits the characters of an answer, with its reason.
const maxTyped = 500

// approves takes the whole line for the answer, so a sentence that starts or ends with y does not approve.
func approves(typed string) bool {
	return strings.EqualFold(typed, "y") || strings.EqualFold(typed, "yes")
}

var denial = text.LazyRegexp(`^(?i:no?)(?:[ ,.:]+(.*))?$`)

// parseDenial reads "n" or "no", and the reason that may follow it.
func parseDenial(typed string) (reason string, denies bool) {
	found := denial().FindStringSubmatch(typed)
	if found == nil {
		return "", false
	}
	return found[1], true
}

// edit applies a stroke to the typed line. Input that is not a key clears the line, unless that holds a reason.
func edit(typed string, s stroke) string {
	reason, _ := parseDenial(typed)
	leadingSpace := s == ' ' && typed == ""
	switch {
	case s == enter, s == notAKey && reason == "":
		return ""
	case s == del || s == '\b':
		_, size := utf8.DecodeLastRuneInString(typed)
		return typed[:len(typed)-size]
	case unicode.IsGraphic(rune(s)) && !leadingSpace && utf8.RuneCountInString(typed) < maxTyped:
		return typed + string(rune(s))
	}
	return typed
}

// promptFor shows the typed line, or as much of its end as fits in one row.
func promptFor(typed string, columns int) string {
	for {
		prompt := "Approve? " + typed + "_"
		if typed == "" || len(wrap(prompt, columns)) == 1 {
			return prompt
		}
		_, size := utf8.DecodeRuneInString(typed)
		typed = typed[size:]
	}
}
