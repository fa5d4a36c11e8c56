package proc

import (
	"errors"
	"io/fs"
	"runtime"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"agentbox/internal/link"
)

// environmentOf is empty if the environment cannot be read. In a container, root may read only that of its own
// processes, so it also tries as the box's user.
func environmentOf(p procfs.Proc) []string {
	environment, err := p.Environ()
	if !errors.Is(err, fs.ErrPermission) {
		return environment
	}
	read := make(chan []string)
	go func() {
		runtime.LockOSThread() // The thread exits with this goroutine, so no other code runs as the changed user.
		_ = unix.Setfsgid(link.UID)
		_ = unix.Setfsuid(link.UID)
		environment, _ := p.Environ()
		read <- environment
	}()
	return <-read
}
