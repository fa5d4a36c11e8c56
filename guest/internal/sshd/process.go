package sshd

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"

	"agentbox/guest/internal/proc"
)

// drainTimeout is how long a session waits for more output after its process has exited. Without it, a background
// process would hold the session open.
const drainTimeout = 250 * time.Millisecond

// process is a command whose input and output are an SSH channel.
type process struct {
	cmd      *exec.Cmd
	terminal *os.File
	outputs  []*os.File
	copying  sync.WaitGroup
	exited   atomic.Bool
}

func startOnPipes(cmd *exec.Cmd, channel ssh.Channel) (*process, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd}
	for target, to := range map[*io.Writer]io.Writer{&cmd.Stdout: channel, &cmd.Stderr: channel.Stderr()} {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer writer.Close()
		*target = writer
		p.copyOutput(to, reader)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, channel) // A process need not read its input.
	}()
	return p, nil
}

func startOnTerminal(cmd *exec.Cmd, channel ssh.Channel, request ptyRequest) (*process, error) {
	cmd.Env = append(cmd.Env, "TERM="+knownTerm(request.Term))
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(request.Columns), Rows: uint16(request.Rows)})
	if err != nil {
		return nil, err
	}
	defer master.Close()

	// Read deadlines work only on a non-blocking descriptor.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	p := &process{cmd: cmd, terminal: os.NewFile(uintptr(fd), "terminal")}
	p.copyOutput(channel, p.terminal)
	go func() { _, _ = io.Copy(p.terminal, channel) }()
	return p, nil
}

// knownTerm returns term if the box has a terminfo entry for it, and a common terminal otherwise.
func knownTerm(term string) string {
	const fallback = "xterm-256color"
	if term == "" || term == "dumb" {
		return fallback
	}
	for _, dir := range []string{"/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo"} {
		if _, err := os.Stat(filepath.Join(dir, term[:1], term)); err == nil {
			return term
		}
	}
	return fallback
}

func (p *process) copyOutput(to io.Writer, from *os.File) {
	p.outputs = append(p.outputs, from)
	p.copying.Go(func() {
		defer from.Close()
		_, _ = io.Copy(to, drainingReader{file: from, exited: &p.exited}) // An error only means that one side has closed.
	})
}

// drainingReader times out after drainTimeout of silence, once the process has exited.
type drainingReader struct {
	file   *os.File
	exited *atomic.Bool
}

func (r drainingReader) Read(buffer []byte) (int, error) {
	if r.exited.Load() {
		_ = r.file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	return r.file.Read(buffer)
}

// wait returns the exit code, as a shell would give it, once all output has been sent.
func (p *process) wait() int {
	_ = p.cmd.Wait() // ProcessState has the result.
	p.exited.Store(true)
	for _, output := range p.outputs {
		_ = output.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	p.copying.Wait()
	return proc.ExitCode(p.cmd.ProcessState.Sys().(syscall.WaitStatus))
}

func (p *process) resize(columns, rows uint32) error {
	if p.terminal == nil {
		return errors.ErrUnsupported
	}
	raw, err := p.terminal.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
	})
	return errors.Join(controlErr, err)
}

// hangUp sends SIGHUP to a process whose client has disconnected, as a closed terminal would.
func (p *process) hangUp() {
	if !p.exited.Load() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGHUP)
	}
}
