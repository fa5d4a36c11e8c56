package terminal

import (
	"unicode"
	"unicode/utf8"
)

// stroke is a key that was pressed on a page: one character, or one of these.
type stroke rune

const (
	interrupt stroke = 0x03
	enter     stroke = '\r'
	escape    stroke = esc
)

const (
	// notAKey is input that the user may not have typed: a reply of the terminal, a report or a paste.
	notAKey stroke = -1 - iota
	lineUp
	lineDown
	pageUp
	pageDown
)

var scrollKeys = map[string]stroke{
	csi + "A": lineUp, "\x1bOA": lineUp, csi + "5~": pageUp,
	csi + "B": lineDown, "\x1bOB": lineDown, csi + "6~": pageDown,
}

// decoder separates key presses from everything else that a terminal sends. A box can make the terminal send replies.
// So the decoder is stricter than a terminal: no control character inside a sequence counts as a key, however slowly it
// arrives.
type decoder struct {
	state    parserState
	sequence []byte
	pasting  bool
	// partial holds the first bytes of a character beyond ASCII.
	partial []byte
}

// feed returns the strokes in one read.
func (d *decoder) feed(input []byte) (strokes []stroke) {
	if len(input) == 1 && stroke(input[0]) == interrupt {
		// Ctrl+C on its own always works, even inside a sequence that never ends.
		return []stroke{interrupt}
	}
	for _, b := range input {
		if s, ok := d.step(b); ok && d.pasting {
			strokes = append(strokes, notAKey)
		} else if ok {
			strokes = append(strokes, s)
		}
	}
	return strokes
}

// pause is called when input stops. It returns the Esc key if the last byte was Esc.
func (d *decoder) pause() []stroke {
	if d.state != inEscape || d.pasting {
		return nil
	}
	d.state = inText
	return []stroke{escape}
}

func (d *decoder) step(b byte) (s stroke, ok bool) {
	if len(d.partial) > 0 && utf8.RuneStart(b) {
		// The character was cut short. The byte is still decoded, since it may start a sequence.
		d.partial = nil
		d.step(b)
		return notAKey, true
	}
	switch {
	case d.state == inOSC || d.state == inString:
		if b == bell && d.state == inOSC || b == '\\' && d.sequence[0] == esc {
			d.state = inText
		}
		d.sequence = append(d.sequence[:0], b)
		return notAKey, true
	case b == esc:
		d.state = inEscape
		d.sequence = append(d.sequence[:0], b)
		return 0, false
	case d.state == inText && b > del:
		return d.continueCharacter(b)
	case d.state == inText:
		return stroke(b), true
	}
	if len(d.sequence) < maxSequence {
		d.sequence = append(d.sequence, b)
	}
	if d.state == inEscape {
		return d.afterEscape(b)
	} else if !isFinal(b) {
		return 0, false
	}
	d.state = inText
	sequence := string(d.sequence)
	if sequence == pasteStart || sequence == pasteEnd {
		d.pasting = sequence == pasteStart
	}
	if s, ok := scrollKeys[sequence]; ok {
		return s, true
	}
	return notAKey, true
}

// continueCharacter adds a byte to a UTF-8 character. Only a whole, visible one is a key.
func (d *decoder) continueCharacter(b byte) (s stroke, ok bool) {
	d.partial = append(d.partial, b)
	if !utf8.FullRune(d.partial) {
		return 0, false
	}
	r, _ := utf8.DecodeRune(d.partial)
	d.partial = nil
	if r == utf8.RuneError || !unicode.IsGraphic(r) {
		return notAKey, true
	}
	return stroke(r), true
}

// afterEscape handles the byte after Esc.
func (d *decoder) afterEscape(b byte) (s stroke, ok bool) {
	switch {
	case b == '[' || b == 'O':
		d.state = inCSI
		return 0, false
	case d.pasting:
		d.state = inText
	case b == ']':
		d.state = inOSC
	case b == 'P' || b == 'X' || b == '^' || b == '_':
		d.state = inString
	default:
		d.state = inText
	}
	d.sequence = append(d.sequence[:0], b)
	return notAKey, true
}
