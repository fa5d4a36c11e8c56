package daemon

import (
	"context"
	"log/slog"

	"agentbox/internal/store"
)

// logFailure warns that work for a box has failed, unless err is nil. It is no warning if the work was cut off:
// by the end of ctx, or by a pause, a stop or a destroy of the box.
func logFailure(ctx context.Context, state store.Store, id, work string, err error) {
	if err == nil {
		return
	}
	level := slog.LevelWarn
	if ctx.Err() != nil || state.Interrupted(id) {
		level = slog.LevelDebug
	}
	slog.Log(ctx, level, work, "box", id, "error", err)
}
