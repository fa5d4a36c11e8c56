package cli

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"agentbox/e2e/rig/want"
)

func TestASignalEndsTheWaitForStandardInput(t *testing.T) {
	in, silent, err := os.Pipe()
	want.OK(t, err)
	defer in.Close()
	defer silent.Close()
	want.OK(t, in.SetReadDeadline(time.Now().Add(5*time.Second)))
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(interruption(syscall.SIGINT))

	con := &console{in: in}
	_, err = readPrompt(ctx, con, "-")
	want.Says(t, err, "interrupted")
	_, err = readTasks(ctx, con, "-")
	want.Says(t, err, "interrupted")
}
