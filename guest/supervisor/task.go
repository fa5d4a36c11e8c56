package supervisor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"agentbox/internal/guestapi"
)

func (r *run) runTask(ctx context.Context, why trigger) {
	r.setState(guestapi.Running, "")
	state, detail, err := r.performTask(ctx, why)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		r.log.note("failed: %v", err)
		r.fail(failure{state: guestapi.Failed, detail: err.Error(), err: err})
	default:
		r.log.note("%s", state)
		r.setState(state, detail)
	}
}

func (r *run) performTask(ctx context.Context, why trigger) (state, detail string, err error) {
	once := r.spec.task.RunOnce
	thisBoot := marker{path: filepath.Join(r.s.config.BootDir, r.unit.name), digest: digest(r.spec.Command, r.spec.Cwd, r.spec.Env)}
	ever := marker{path: filepath.Join(r.s.config.MarkerDir, r.unit.name), digest: digest(r.spec.Command, r.spec.Cwd)}
	switch {
	case why == atBoot && thisBoot.present():
		return guestapi.Done, "", nil
	case once == nil || why == forced:
	case len(once.Check) > 0:
		err := r.execute(ctx, once.Check)
		if _, failed := errors.AsType[exitError](err); !failed {
			return guestapi.Skipped, "its run_once check passed", err
		}
	case ever.present():
		return guestapi.Skipped, "it has run before (run_once)", nil
	}

	// A run that fails halfway may have undone what an earlier one did.
	if err := errors.Join(os.RemoveAll(thisBoot.path), os.RemoveAll(ever.path)); err != nil {
		return "", "", err
	}
	if err := r.execute(ctx, r.spec.Command); err != nil {
		return "", "", err
	}
	if once != nil && len(once.Check) == 0 {
		err = ever.write()
	}
	return guestapi.Done, "", errors.Join(err, thisBoot.write())
}

// marker is a file that holds the digest of a command that has succeeded.
type marker struct{ path, digest string }

// present treats an unreadable marker as missing, which only makes the task run again.
func (m marker) present() bool {
	content, err := os.ReadFile(m.path)
	return err == nil && string(content) == m.digest
}

func (m marker) write() error {
	if err := os.MkdirAll(filepath.Dir(m.path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(m.path, []byte(m.digest), 0o644)
}

// digest hashes strings, and lists and maps of them.
func digest(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}
