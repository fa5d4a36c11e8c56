package agent

import (
	"os"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestALineThatIsTooLongIsRefused(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	want.OK(t, err)
	defer file.Close()
	_, err = file.WriteAt([]byte("\n"), maxLine)
	want.OK(t, err)
	want.Says(t, eachLine(file, func([]byte) bool { return true }), "over 128 MiB")
}
