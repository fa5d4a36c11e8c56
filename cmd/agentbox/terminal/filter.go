package terminal

// command is a key that means something to the host when it follows the prefix.
type command byte

const (
	noCommand command = 0
	detach    command = 'd'
	questions command = 'a'
)

const (
	pasteStart = csi + "200~"
	pasteEnd   = csi + "201~"

	// maxSequence bounds what is kept of one escape sequence. Those that matter here are far shorter.
	maxSequence = 128
)

// filter takes the prefix and its commands out of what the user types, and leaves all else as it is.
type filter struct {
	prefix Prefix
	// asks makes questions a command.
	asks bool

	sequence []byte // an escape sequence that has not ended yet
	flushed  int    // how much of sequence the box already has
	armed    string // the prefix as the terminal sent it, while the next key is awaited
	pasting  bool
	out      []byte
}

// feed returns what the box should get of input. At a command it stops, and drops the rest.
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

// holding tells whether bytes are being held back in case the rest of their sequence follows.
func (f *filter) holding() bool { return len(f.sequence) > f.flushed }

// flush gives up those bytes: only time tells the Esc key from the start of a sequence.
// The sequence is still followed to its end, so that a slow terminal cannot hide either end of a paste.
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
	case plain == byte(f.prefix) && f.armed == "":
		f.armed = key
	case plain == byte(f.prefix):
		f.armed = ""
		f.pass(key)
	case f.armed != "" && (command(plain) == detach || f.asks && command(plain) == questions):
		f.armed = ""
		return command(plain)
	default:
		f.pass(key)
	}
	return noCommand
}

// pass gives key to the box, after the prefix if that turned out not to begin a command.
func (f *filter) pass(key string) {
	f.out = append(append(f.out, f.armed...), key...)
	f.armed = ""
}
