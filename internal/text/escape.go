// Package text formats and escapes text for display.
//
// What comes from a box or a repository passes through Line, Block or a writer from NewWriter before it is shown,
// so that it stays text: it cannot move the cursor, drive the terminal, or reorder the words around it.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line makes s one line of plain text. Control characters, bidirectional controls
// and bytes that are not UTF-8 become visible escapes, such as \n, \x1b and \u202e.
func Line(s string) string {
	return escape(s, unsafeInLine)
}

// Block is like Line, but keeps newlines and tabs. CRLF counts as a newline.
func Block(s string) string {
	return escape(strings.ReplaceAll(s, "\r\n", "\n"), unsafeInBlock)
}

// JSON escapes what encoding/json lets through: DEL, the C1 controls and the bidirectional controls. The value stays the same.
func JSON(encoded string) string {
	// DEL is the only one that Block would write as \x, which JSON lacks.
	return Block(strings.ReplaceAll(encoded, "\x7f", `\u007f`))
}

func unsafeInLine(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func unsafeInBlock(r rune) bool {
	return r != '\n' && r != '\t' && unsafeInLine(r)
}

func escape(s string, unsafe func(rune) bool) string {
	var out strings.Builder
	out.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case unsafe(r):
			out.WriteString(visible(r))
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return out.String()
}

func visible(r rune) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case r < utf8.RuneSelf:
		return fmt.Sprintf(`\x%02x`, r)
	default:
		return fmt.Sprintf(`\u%04x`, r)
	}
}
