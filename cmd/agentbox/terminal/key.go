package terminal

import (
	"strconv"
	"strings"
)

const (
	esc = 0x1b
	csi = "\x1b["
)

// Modifiers and events as the kitty keyboard protocol numbers them. xterm's modifyOtherKeys agrees on the modifiers.
const (
	shift = 1
	ctrl  = 4
	locks = 64 | 128

	released = 3

	firstModifierKey = 57441
	lastModifierKey  = 57454
)

// plainByte returns the byte that a terminal with no keyboard protocol would have sent in place of key,
// which is one byte or one escape sequence. It is zero if the key has none that could be a prefix or a command.
func plainByte(key string) byte {
	if len(key) == 1 {
		return key[0]
	}
	params, final := splitCSI(key)
	var char int
	switch {
	case final == 'u':
		char = params.at(0, 0)
		if char > '~' {
			// On a layout that is not Latin, take the key that has the same place on a US keyboard.
			char = params.at(0, 2)
		}
	case final == '~' && params.at(0, 0) == 27:
		char = params.at(2, 0)
	}
	modifiers := max(params.at(1, 0)-1, 0) &^ locks
	if shifted := params.at(0, 1); modifiers&shift != 0 && shifted != 0 {
		char = shifted
	}

	switch {
	case char < 'A' || char > 'z' || char == '`':
		return 0
	case modifiers == 0:
		return byte(char)
	case modifiers == ctrl, modifiers == ctrl|shift && (char == '^' || char == '_'):
		return byte(char) & controlBits
	}
	return 0
}

// isReport reports whether a sequence is something other than a key press, and so may come between the prefix
// and its command: the mouse, a change of focus, an answer to a query, a key going up, or a modifier on its own.
func isReport(sequence string) bool {
	params, final := splitCSI(sequence)
	if final == 0 {
		return false
	}
	code := params.at(0, 0)
	return strings.IndexByte("<>?", sequence[len(csi)]) >= 0 ||
		strings.IndexByte("IOt", final) >= 0 ||
		params.at(1, 1) == released ||
		final == 'u' && firstModifierKey <= code && code <= lastModifierKey
}

// parameters are those of a control sequence. Each may have several parts, with colons between them.
type parameters []string

// splitCSI returns a control sequence's parameters and final byte, which is zero if it is not a whole one.
func splitCSI(sequence string) (parameters, byte) {
	body, ok := strings.CutPrefix(sequence, csi)
	if !ok || body == "" || !isFinal(body[len(body)-1]) {
		return nil, 0
	}
	return strings.Split(body[:len(body)-1], ";"), body[len(body)-1]
}

func isFinal(b byte) bool { return '@' <= b && b <= '~' }

// at returns one part of one parameter. What is missing or malformed is zero.
func (p parameters) at(index, part int) int {
	if index >= len(p) {
		return 0
	}
	parts := strings.Split(p[index], ":")
	if part >= len(parts) {
		return 0
	}
	n, err := strconv.ParseUint(parts[part], 10, 24)
	if err != nil {
		return 0
	}
	return int(n)
}
