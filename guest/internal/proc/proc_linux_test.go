package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"agentbox/e2e/rig/want"
)

func TestAProcessWithAnOddNameIsListedUntilItExits(t *testing.T) {
	shell, err := exec.LookPath("sh")
	want.OK(t, err)
	program := filepath.Join(t.TempDir(), "a) Z 1\n(b")
	want.OK(t, os.Symlink(shell, program))
	cmd := exec.Command(program)
	cmd.Args = []string{"sh", "-c", "echo; read line; exit 0"}
	cmd.Env = []string{BoxVariable}
	input, err := cmd.StdinPipe()
	want.OK(t, err)
	output, err := cmd.StdoutPipe()
	want.OK(t, err)
	want.OK(t, cmd.Start())
	_, err = output.Read(make([]byte, 1))
	want.OK(t, err)
	pid := cmd.Process.Pid

	want.Equal(t, readProcessTable(true)[pid], processInfo{parent: os.Getpid(), args: cmd.Args, hasBoxVariable: true})
	want.Equal(t, StartTime(pid) != "", true)

	want.OK(t, input.Close())
	for errors.Is(unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue // WNOWAIT leaves it a zombie.
	}
	want.Equal(t, StartTime(pid), "")
	want.Equal(t, len(ReadTree()[os.Getpid()]), 0)
	want.OK(t, cmd.Wait())
	want.Equal(t, StartTime(pid), "")
}
