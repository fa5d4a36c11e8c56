package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"agentbox/internal/link"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func setHostname(name []byte) error { return unix.Sethostname(name) }

// environmentOf is empty if it cannot be read. In a container, root may read only its own processes', so it tries as the box's user too.
func environmentOf(pid int) []byte {
	file := fmt.Sprint("/proc/", pid, "/environ")
	environment, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrPermission) {
		return environment
	}
	read := make(chan []byte)
	go func() {
		runtime.LockOSThread() // The thread ends with this goroutine, and its identity with it.
		_ = unix.Setfsgid(link.UID)
		_ = unix.Setfsuid(link.UID)
		environment, _ := os.ReadFile(file)
		read <- environment
	}()
	return <-read
}
