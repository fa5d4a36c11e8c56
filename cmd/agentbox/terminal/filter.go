package terminal

// command is a key that the host handles when it follows the prefix.
type command byte

const (
	noCommand     command = 0
	detach        command = 'd'
	showQuestions command = 'a'
)

const (
	pasteStart = csi + "200~"
	pasteEnd   = csi + "201~"

	// maxSequence limits how much of one escape sequence is stored. Those that matter here are far shorter.
	maxSequence = 128
)

// filter removes the prefix and its commands from what the user types, and passes everything else unchanged.
type filter struct {
	prefix Prefix
	// hasQuestions enables the command showQuestions.
	hasQuestions bool

	sequence   []byte // an escape sequence that has not ended yet
	flushed    int    // how much of sequence the box already has
	heldPrefix string // the prefix as the terminal sent it, until the next key arrives
	pasting    bool
	out        []byte
}

// feed returns the part of input that goes to the box. At a command it stops, and drops the rest.
func (f *filter) feed(input []byte) ([]byte, command) {
	if f.prefix == 0 {
		return input, noCommand
	}
	f.out = nil
	for _, b := range input {
		if cmd := f.step(b); cmd != noCommand {
			return f.out, cmd
		}
	}
	return f.out, noCommand
}

// holding reports whether bytes are being held back in case the rest of their sequence follows.
func (f *filter) holding() bool { return len(f.sequence) > f.flushed }

// flush returns those bytes after a timeout, which is the only way to tell the Esc key from the start of a sequence.
// The filter still parses the rest of the sequence, so that it sees both ends of a paste on a slow terminal.
func (f *filter) flush() []byte {
	f.out = nil
	if f.holding() {
		f.pass(string(f.sequence[f.flushed:]))
		f.flushed = len(f.sequence)
	}
	return f.out
}

func (f *filter) step(b byte) command {
	if len(f.sequence) > 0 && !continues(f.sequence, b) {
		f.endSequence()
	}
	if len(f.sequence) == 0 && b != esc {
		return f.key(string([]byte{b}))
	}
	f.sequence = append(f.sequence, b)
	if len(f.sequence) > len(csi) && isFinal(b) {
		return f.endSequence()
	}
	return noCommand
}

func continues(sequence []byte, b byte) bool {
	if len(sequence) == 1 {
		return b == '['
	}
	return ' ' <= b && b <= '~' && len(sequence) < maxSequence
}

func (f *filter) endSequence() command {
	sequence := string(f.sequence)
	flushed := f.flushed
	f.sequence = f.sequence[:0]
	f.flushed = 0
	if sequence == pasteStart || sequence == pasteEnd {
		f.pasting = sequence == pasteStart
	}
	if flushed > 0 {
		f.pass(sequence[flushed:])
		return noCommand
	}
	return f.key(sequence)
}

func (f *filter) key(key string) command {
	plain := plainByte(key)
	switch {
	case f.pasting:
		f.pass(key)
	case isReport(key):
		f.out = append(f.out, key...)
	case plain == byte(f.prefix) && f.heldPrefix == "":
		f.heldPrefix = key
	case plain == byte(f.prefix):
		f.heldPrefix = ""
		f.pass(key)
	// Ctrl may still be held from the prefix, and Ctrl+d would end the agent.
	case f.heldPrefix != "" && (command(plain) == detach || command(plain) == detach&controlBits):
		f.heldPrefix = ""
		return detach
	case f.heldPrefix != "" && f.hasQuestions && command(plain) == showQuestions:
		f.heldPrefix = ""
		return showQuestions
	default:
		f.pass(key)
	}
	return noCommand
}

// pass sends key to the box, after the held prefix if there is one.
func (f *filter) pass(key string) {
	f.out = append(append(f.out, f.heldPrefix...), key...)
	f.heldPrefix = ""
}
