package terminal

// stroke is a key that was pressed on a page: one byte, or one of these.
type stroke rune

const (
	interrupt stroke = 0x03
	enter     stroke = '\r'
	escape    stroke = esc
)

const (
	// noise is input that no finger made, or that may not have been: a reply of the terminal, a report or a paste.
	noise stroke = -1 - iota
	lineUp
	lineDown
	pageUp
	pageDown
)

var scrollKeys = map[string]stroke{
	csi + "A": lineUp, "\x1bOA": lineUp, csi + "5~": pageUp,
	csi + "B": lineDown, "\x1bOB": lineDown, csi + "6~": pageDown,
}

// decoder tells keys from all else that a terminal sends. A box can make a terminal send much,
// so unlike a terminal's own parser this lets no control character out of a sequence, however slowly that arrives.
type decoder struct {
	state    parserState
	sequence []byte
	pasting  bool
}

// feed returns the strokes in one read.
func (d *decoder) feed(input []byte) (strokes []stroke) {
	if len(input) == 1 && stroke(input[0]) == interrupt {
		// The way out of a sequence that never ends.
		return []stroke{interrupt}
	}
	for _, b := range input {
		if s, ok := d.step(b); ok && d.pasting {
			strokes = append(strokes, noise)
		} else if ok {
			strokes = append(strokes, s)
		}
	}
	return strokes
}

// pause returns the Esc key, if that is what came before a silence.
func (d *decoder) pause() []stroke {
	if d.state != inEscape || d.pasting {
		return nil
	}
	d.state = inText
	return []stroke{escape}
}

func (d *decoder) step(b byte) (s stroke, ok bool) {
	switch {
	case d.state == inOSC || d.state == inString:
		if b == bell && d.state == inOSC || b == '\\' && d.sequence[0] == esc {
			d.state = inText
		}
		d.sequence = append(d.sequence[:0], b)
		return noise, true
	case b == esc:
		d.state = inEscape
		d.sequence = append(d.sequence[:0], b)
		return 0, false
	case d.state == inText && b > del:
		return noise, true
	case d.state == inText:
		return stroke(b), true
	}
	if len(d.sequence) < maxSequence {
		d.sequence = append(d.sequence, b)
	}
	if d.state == inEscape {
		return d.introduce(b)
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
	return noise, true
}

// introduce takes the byte after Esc.
func (d *decoder) introduce(b byte) (s stroke, ok bool) {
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
	return noise, true
}
