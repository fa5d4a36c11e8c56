package providers

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"agentbox/provider"
)

// NoEngineError means that the user chose Docker on this machine, that it is unavailable, and that Fallback can make the same box.
type NoEngineError struct{ Err error }

func (e NoEngineError) Unwrap() error { return e.Err }

func (e NoEngineError) Error() string {
	return fmt.Sprintf("%v\n`agentbox %s COMMAND` works here without Docker, and `agentbox config set box.provider %[2]s` makes that the default",
		e.Err, Fallback)
}

// WithAlternative adds what would work instead, if err says that Docker on this machine is unavailable.
// It tries Fallback, and so names that only where it works. needsEngine is set for a request that Fallback would refuse.
func (pool *Pool) WithAlternative(ctx context.Context, err error, name string, p provider.Provider, needsEngine bool) error {
	if name != Default || !errors.Is(err, provider.ErrUnavailable) || IsRemote(p) {
		return err
	}
	// The engine's client reports an interrupted request as a failure to connect.
	if ctx.Err() != nil {
		return err
	}
	if needsEngine {
		return fmt.Errorf("%w\nThis box needs an engine for its image, checkpoint or limits. `--provider docker:HOST` uses one on a server, over SSH", err)
	}
	_, fallbackErr := pool.openChecked(ctx, Fallback)
	switch {
	case fallbackErr == nil:
		return NoEngineError{Err: err}
	case runtime.GOOS == "linux":
		return fmt.Errorf("%w\nBoxes can also run without Docker, but %s\n%s", err, fallbackErr.Error(), elsewhere())
	}
	return fmt.Errorf("%w\n%s", err, elsewhere())
}

// elsewhere names the ways to make a box that need no engine or sandbox on this machine.
func elsewhere() string {
	return "Or run the box elsewhere: `--provider docker:HOST` uses a server over SSH, and `agentbox CLOUD login` sets up one of " +
		strings.Join(Clouds(), ", ")
}
