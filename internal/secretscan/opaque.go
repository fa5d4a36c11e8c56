package secretscan

import (
	"agentbox/internal/text"
	"slices"
	"strings"
	"unicode"
)

// longRunLength is the length from which a run of characters in a command is a secret, unless it is made of words.
const longRunLength = 32

const uuidSource = `[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`

var (
	// identifier matches what is most often a commit id, a checksum or a UUID.
	identifier = text.LazyRegexp(`^(?:[[:xdigit:]]{20,}|` + uuidSource + `)$`)
	tokenText  = text.LazyRegexp(`^[\w./+=~-]+$`)
	camelCase  = text.LazyRegexp(`^[a-z]{0,14}(?:[A-Z][a-z]{1,14})+$`)
	// typeName matches the end of a name in code that has digits too, such as Ed25519PrivateKey.
	typeName  = text.LazyRegexp(`[A-Z][a-z]{4,}[A-Z][a-z]{2,}$`)
	longRun   = text.LazyRegexp(`[\w+=]+`)
	uuidInURL = text.LazyRegexp(`https?://[^\s"']*/(` + uuidSource + `)`)
)

// isOpaque is true for a long word that changes between small letters, capitals and digits more often than a name does.
func isOpaque(word string) bool {
	isToken := len(word) >= minTokenLength && !isPlainWord(word) && tokenText().MatchString(word)
	if !isToken || typeName().MatchString(word) {
		return false
	}
	changes := 0
	for i := 1; i < len(word); i++ {
		last := rune(word[i-1])
		next := rune(word[i])
		changesCase := unicode.IsLower(last) && unicode.IsUpper(next)
		startsOrEndsNumber := unicode.IsLetter(last) && unicode.IsDigit(next) || unicode.IsDigit(last) && unicode.IsLetter(next)
		if changesCase || startsOrEndsNumber {
			changes++
		}
	}
	return changes >= max(4, min(len(word), 60)/6) || identifier().MatchString(word)
}

// findOpaqueArguments finds the long opaque runs in a command, and the UUIDs in its URLs. The rules miss many
// of these, such as a hex key that repeats its digits, and nothing in a command tells one from a commit id.
func findOpaqueArguments(line string) []Span {
	var spans []Span
	for _, match := range longRun().FindAllStringIndex(line, -1) {
		run := line[match[0]:match[1]]
		if len(run) < longRunLength {
			continue
		}
		// The name of a variable or an option is no part of the secret.
		if name, value, _ := strings.Cut(run, "="); len(value) >= longRunLength && isPlainWord(name) {
			run = value
		}
		parts := strings.FieldsFunc(run, func(c rune) bool { return c == '_' || c == '=' })
		if isOpaque(run) || slices.ContainsFunc(parts, isOpaquePart) {
			spans = append(spans, Span{match[1] - len(run), match[1]})
		}
	}
	for _, match := range uuidInURL().FindAllStringSubmatchIndex(line, -1) {
		spans = append(spans, Span{match[2], match[3]})
	}
	return spans
}

func isOpaquePart(part string) bool {
	return isOpaque(part) || len(part) >= longRunLength && !camelCase().MatchString(part)
}
