package terminal

import (
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAModeAfterAStrayUTF8ByteIsUndone(t *testing.T) {
	want.Equal(t, restoration(t, false, "\xe2\x1b[?1049h"), "\x1b[?1049l")
}

func TestByte9CInACharacterDoesNotEndATitle(t *testing.T) {
	// ✳ is e2 9c b3. The title is still open, so it has to be aborted.
	want.Equal(t, restoration(t, false, "\x1b]0;✳ title"), "\x18\x1b\\")
}
