package session

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/guest/internal/proc"
	"agentbox/guest/internal/socket"
	"agentbox/internal/agent"
	"agentbox/internal/link"
)

// opHook is the operation with which a hook reports on the agent to the main process.
const opHook link.Op[hookEvent, link.None] = "hook"

type hookEvent struct {
	Agent string `json:"agent"`
	agent.Signal
}

// InstallHooks writes each agent's system-wide hook file, which user and project settings cannot override. It keeps a
// file that came with the image.
func InstallHooks() (err error) {
	for _, a := range agent.All {
		present, readErr := os.ReadFile(a.Hooks.Path)
		replaceable := errors.Is(readErr, fs.ErrNotExist) || bytes.Contains(present, []byte(link.GuestName))
		if a.Hooks.Path != "" && replaceable && !bytes.Equal(present, a.Hooks.Content) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(a.Hooks.Path), 0o755), os.WriteFile(a.Hooks.Path, a.Hooks.Content, 0o644))
		}
	}
	return err
}

// ReportHook sends a hook's input to the main process. It prints nothing, since the agent would add that to its prompt.
func ReportHook(ctx context.Context, name string) error {
	signal, err := agent.ReadSignal(os.Stdin)
	if err != nil {
		return err
	}
	if signal.State != "" {
		signal.Turn = signal.Clipped()
	}
	signal.PID = proc.AncestorNamed(name)
	_, err = socket.Call(ctx, opHook, hookEvent{Agent: name, Signal: signal})
	return err
}
