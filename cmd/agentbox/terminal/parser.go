package terminal

const (
	bell     = 0x07
	shiftOut = 0x0e
	shiftIn  = 0x0f
	can      = 0x18
	sub      = 0x1a
	del      = 0x7f

	stringTerminator = "\x1b\\"
)

type parserState int

const (
	inText parserState = iota
	inEscape
	inCSI
	inOSC
	inString // DCS, SOS, PM or APC
)

// parser finds the escape sequences in a terminal's output, as a VT500 does, and applies them to modes.
//
// The Parser of charmbracelet/x/ansi cannot replace it. That one misses a sequence that follows a stray UTF-8 lead
// byte, and ends a title at the byte 0x9c, which is part of many UTF-8 characters.
type parser struct {
	modes modes
	// midLine tells whether the last line of the main screen has text and no newline yet.
	midLine bool

	state parserState
	body  []byte
}

func (p *parser) feed(output []byte) {
	for _, b := range output {
		p.step(b)
	}
}

func (p *parser) step(b byte) {
	switch {
	case p.state == inOSC && (b == bell || b == esc):
		p.modes.osc(string(p.body))
		p.enter(inText)
		p.step(b)
	case b == esc:
		p.enter(inEscape)
	case b == can || b == sub:
		p.enter(inText)
	case p.state == inOSC || p.state == inString:
		p.collect(b)
	case b < ' ' || b == del:
		p.control(b)
	case p.state == inText:
		p.midLine = p.midLine || p.modes.alternate == ""
	case p.state == inEscape:
		p.escape(b)
	case isFinal(b):
		p.modes.csi(string(p.body), b)
		p.enter(inText)
	default:
		p.collect(b)
	}
}

func (p *parser) control(b byte) {
	switch b {
	case '\n':
		p.midLine = p.midLine && p.modes.alternate != ""
	case shiftOut, shiftIn:
		p.modes.record(string(rune(shiftIn)), b == shiftOut)
	}
}

func (p *parser) escape(b byte) {
	first := len(p.body) == 0
	switch {
	case b < '0':
		p.collect(b)
	case first && b == '[':
		p.enter(inCSI)
	case first && b == ']':
		p.enter(inOSC)
	case first && (b == 'P' || b == 'X' || b == '^' || b == '_'):
		p.enter(inString)
	default:
		p.modes.escape(string(p.body), b)
		p.enter(inText)
	}
}

func (p *parser) enter(state parserState) {
	p.state = state
	p.body = p.body[:0]
}

func (p *parser) collect(b byte) {
	if len(p.body) < maxSequence {
		p.body = append(p.body, b)
	}
}

// cancel returns the bytes that abort an unfinished sequence, which would otherwise swallow the text that follows.
func (p *parser) cancel() string {
	switch p.state {
	case inText:
		return ""
	case inOSC, inString:
		return string(rune(can)) + stringTerminator
	default:
		return string(rune(can))
	}
}
