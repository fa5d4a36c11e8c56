package cli

import (
	"bufio"
	"testing"

	"github.com/creack/pty"

	"agentbox/e2e/rig/want"
)

func TestJSONReachesATerminalAsText(t *testing.T) {
	screen, out, err := pty.Open()
	want.OK(t, err)
	defer screen.Close()
	defer out.Close()

	want.OK(t, (&console{out: out}).printJSON("é\u009b2J\u202e"))
	shown, err := bufio.NewReader(screen).ReadString('\r')
	want.OK(t, err)
	want.Equal(t, shown, `"é\u009b2J\u202e"`+"\r")
}
