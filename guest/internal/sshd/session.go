package sshd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"

	"golang.org/x/crypto/ssh"

	"agentbox/guest/internal/proc"
	"agentbox/internal/link"
)

// session is one SSH session channel: the client's requests, and then the process that they start.
type session struct {
	channel ssh.Channel
	gate    *Gate
	command link.Command
	pty     *ptyRequest
	process *process
	// sftp is set when the session serves files instead of running a process.
	sftp bool
}

// ptyRequest and windowChange are laid out as in RFC 4254.
type ptyRequest struct {
	Term                         string
	Columns, Rows, Width, Height uint32
	Modes                        string
}

type windowChange struct {
	Columns, Rows, Width, Height uint32
}

func serveSession(request ssh.NewChannel, gate *Gate) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	s := &session{channel: channel, gate: gate}
	for request := range requests {
		start, err := s.handle(request)
		_ = request.Reply(err == nil, nil)
		if start && err == nil {
			s.start()
		}
	}
	if s.process != nil {
		s.process.hangUp()
	}
}

// handle applies one request, and reports whether it is the one that starts the process.
func (s *session) handle(request *ssh.Request) (start bool, err error) {
	if request.Type == "window-change" && s.process != nil {
		var size windowChange
		if err := ssh.Unmarshal(request.Payload, &size); err != nil {
			return false, err
		}
		return false, s.process.resize(size.Columns, size.Rows)
	}
	if s.process != nil || s.sftp {
		return false, errors.ErrUnsupported
	}
	switch request.Type {
	case link.CommandRequest:
		return false, json.Unmarshal(request.Payload, &s.command)
	case "pty-req":
		s.pty = &ptyRequest{}
		return false, ssh.Unmarshal(request.Payload, s.pty)
	case "env":
		var variable struct{ Name, Value string }
		err := ssh.Unmarshal(request.Payload, &variable)
		s.command.Env = append(s.command.Env, variable.Name+"="+variable.Value)
		return false, err
	case "exec":
		var line struct{ Command string }
		err := ssh.Unmarshal(request.Payload, &line)
		// Start in the home folder, as OpenSSH does, so that a relative path means the same to rsync and to scp.
		s.command.Args = []string{"bash", "-c", line.Command}
		s.command.Dir = link.Home
		return true, err
	case "subsystem":
		var subsystem struct{ Name string }
		s.sftp = ssh.Unmarshal(request.Payload, &subsystem) == nil && subsystem.Name == "sftp"
		if s.sftp {
			return true, nil
		}
	case "shell":
		return true, nil
	}
	return false, errors.ErrUnsupported
}

func (s *session) start() {
	if s.sftp {
		go func() { s.exit(serveSFTP(s.channel, s.gate)) }()
		return
	}
	cmd := proc.Command(s.command)
	err := s.gate.run(func() (err error) {
		if s.pty != nil {
			s.process, err = startOnTerminal(cmd, s.channel, *s.pty)
		} else {
			s.process, err = startOnPipes(cmd, s.channel)
		}
		return err
	})
	if err == nil {
		proc.RaiseOOMScore(cmd.Process.Pid)
		go func() { s.exit(s.process.wait()) }()
		return
	}
	// These are the shell's codes for a program that is missing, and for one that cannot run.
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(s.channel.Stderr(), "agentbox: %s: no such program in the box\n", cmd.Args[0])
		s.exit(127)
		return
	}
	fmt.Fprintln(s.channel.Stderr(), "agentbox:", err)
	s.exit(126)
}

// exit sends the exit code and closes the channel. It can fail only if the host has disconnected.
func (s *session) exit(code int) {
	_ = s.channel.CloseWrite()
	_, _ = s.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Code uint32 }{Code: uint32(code)}))
	_ = s.channel.Close()
}
