package secretscan

import (
	"agentbox/internal/text"
	"slices"
	"strings"

	"github.com/betterleaks/betterleaks/detect/codec"
)

const (
	// separator is the white space that a view adds around a token.
	separator = "\t"
	// minTokenLength is the shortest run of characters that a view sets apart.
	minTokenLength = 16
	// contextLength is how much of the line before a token a view keeps, since rules look there for a key's name.
	contextLength = 80
	// tokenPunctuation can be part of a token, and can also end one.
	tokenPunctuation = "./+=~"
)

// views returns the texts to scan in place of one. Most rules need white space or a quote after a token, and
// miss one before a bracket, a colon or a full stop. So the tokens are scanned again with white space after
// them, and once more with base64 and other encodings undone.
func views(content string) []string {
	excerpts := tokenExcerpts(content)
	all := []string{content}
	if excerpts == "" {
		return all
	}
	for _, punctuation := range []string{tokenPunctuation, ".", ""} {
		if view := separateTokens(excerpts, punctuation); view != excerpts && !slices.Contains(all, view) {
			all = append(all, view)
		}
	}
	if decoded, segments := codec.NewDecoder().Decode(excerpts, nil); len(segments) > 0 {
		all = append(all, decoded)
	}
	return all
}

// findTokens finds each long run of letters, digits, hyphens, underscores and the given punctuation that is not a plain word.
func findTokens(content, punctuation string) []Span {
	var tokens []Span
	for start := 0; start < len(content); start++ {
		end := start
		for end < len(content) && (isWordByte(content[end]) || strings.IndexByte(punctuation, content[end]) >= 0) {
			end++
		}
		token := strings.TrimRight(content[start:end], ".")
		if len(token) >= minTokenLength && !isPlainWord(token) {
			tokens = append(tokens, Span{start, start + len(token)})
		}
		start = end
	}
	return tokens
}

// tokenExcerpts returns the tokens of content, each with what comes before it and the character after it.
func tokenExcerpts(content string) string {
	var excerpts []Span
	for _, token := range findTokens(content, tokenPunctuation) {
		start := max(0, token[0]-contextLength)
		start += strings.LastIndexByte(content[start:token[0]], '\n') + 1
		excerpts = append(excerpts, Span{start, min(token[1]+1, len(content))})
	}
	var joined strings.Builder
	for _, excerpt := range mergeSpans(excerpts) {
		joined.WriteString(content[excerpt[0]:excerpt[1]] + "\n")
	}
	return joined.String()
}

// separateTokens adds a separator between each token and any punctuation that would hide it from a rule.
func separateTokens(content, punctuation string) string {
	var separated strings.Builder
	copied := 0
	separateAt := func(offset int) {
		separated.WriteString(content[copied:offset] + separator)
		copied = offset
	}
	for _, token := range findTokens(content, punctuation) {
		// In a quoted string, the n of \n would run into the token.
		if token[0] > 0 && content[token[0]-1] == '\\' {
			separateAt(token[0] + 1)
		}
		if token[1] < len(content) && !strings.ContainsRune(" \t\r\n\"'`;", rune(content[token[1]])) {
			separateAt(token[1])
		}
	}
	return separated.String() + content[copied:]
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_'
}

// isPlainWord is true for a name or a path: it has no digit, and no two capitals in a row among small letters.
func isPlainWord(token string) bool {
	var hasSmall, hasCapitalPair, lastWasCapital bool
	for _, c := range []byte(token) {
		if '0' <= c && c <= '9' {
			return false
		}
		isCapital := 'A' <= c && c <= 'Z'
		hasSmall = hasSmall || 'a' <= c && c <= 'z'
		hasCapitalPair = hasCapitalPair || isCapital && lastWasCapital
		lastWasCapital = isCapital
	}
	return !hasSmall || !hasCapitalPair
}

var (
	longOption = text.LazyRegexp(`--([\w-]+) +["']?([^\s"'()*-][^\s"'()*]*)`)
	longWord   = text.LazyRegexp(`[\w-]{20,}`)
)

// labelArguments rewrites a command as assignments, which is what the rules for unknown kinds of key look for:
// each option with its value, and each long word as a token.
func labelArguments(line string) string {
	var labelled strings.Builder
	for _, match := range longOption().FindAllStringSubmatch(line, -1) {
		labelled.WriteString(match[1] + "=" + strings.TrimSuffix(match[2], ":") + "\n")
	}
	for _, word := range longWord().FindAllString(line, -1) {
		labelled.WriteString("token=" + word + "\n")
	}
	return labelled.String()
}
