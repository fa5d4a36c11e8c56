package docker

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"agentbox/provider"
)

const maxStderr = 2048

func (p *dockerProvider) Dial(ctx context.Context, id string) (io.ReadWriteCloser, error) {
	m, err := p.engine.findIn(ctx, id, provider.Running)
	if err != nil {
		return nil, err
	}
	program := guestPath
	if m.firewalled {
		program = trustedGuestPath
	}
	exec, err := p.engine.api.ContainerExecCreate(ctx, m.container, container.ExecOptions{
		Cmd: []string{program, "link"}, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return nil, p.engine.wrap("reach the guest", err)
	}
	attached, err := p.engine.attach(ctx, exec.ID)
	if err != nil {
		return nil, p.engine.wrap("reach the guest", err)
	}
	stream := &execStream{WriteCloser: attached.Conn, frames: attached.Reader}
	if !m.firewalled {
		return stream, nil
	}
	// The container may have been started without agentbox, and so have no rules.
	if !p.firewalls.isLoading(id) {
		if err := p.firewalls.ensure(ctx, id); err != nil {
			attached.Close()
			return nil, err
		}
	}
	return p.firewalls.watchHostNetworks(ctx, id, m, stream), nil
}

// runAsRoot passes a command's output to use, and fails if its exit code is above maxExitCode.
func (e *engine) runAsRoot(ctx context.Context, box string, command []string, input string, maxExitCode int, use func(io.Reader) error) error {
	exec, err := e.api.ContainerExecCreate(ctx, box, container.ExecOptions{
		User: "0:0", Cmd: command, AttachStdin: input != "", AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return err
	}
	attached, err := e.attach(ctx, exec.ID)
	if err != nil {
		return err
	}
	defer attached.Close()
	defer context.AfterFunc(ctx, attached.Close)()
	sent := make(chan error, 1)
	go func() {
		if input == "" {
			sent <- nil
			return
		}
		_, err := io.WriteString(attached.Conn, input)
		sent <- errors.Join(err, attached.CloseWrite())
	}()

	output := &execStream{frames: attached.Reader}
	if err := use(output); err != nil {
		return err
	}
	// Even a warning on standard error ends reading with an error, so only the exit code decides.
	const maxPadding = 1 << 20
	_, stderrErr := io.CopyN(io.Discard, output, maxPadding)
	ended, err := e.api.ContainerExecInspect(ctx, exec.ID)
	if err != nil {
		return err
	} else if ended.ExitCode > maxExitCode {
		return fmt.Errorf("%s ended with code %d: %w", command[0], ended.ExitCode, stderrErr)
	}
	attached.Close()
	return <-sent
}

func (e *engine) attach(ctx context.Context, exec string) (types.HijackedResponse, error) {
	return hijack(ctx, func() (types.HijackedResponse, error) {
		return e.api.ContainerExecAttach(ctx, exec, container.ExecAttachOptions{})
	})
}

// hijack makes an attach request. Unlike the client, it returns when ctx ends even if the engine has not answered.
func hijack(ctx context.Context, request func() (types.HijackedResponse, error)) (types.HijackedResponse, error) {
	type result struct {
		attached types.HijackedResponse
		err      error
	}
	done := make(chan result)
	go func() {
		attached, err := request()
		select {
		case done <- result{attached: attached, err: err}:
		case <-ctx.Done():
			if err == nil {
				attached.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.attached, r.err
	case <-ctx.Done():
		return types.HijackedResponse{}, context.Cause(ctx)
	}
}

// execStream is the standard input and output of a command in a container. Closing it ends the
// command's input. What the command wrote to standard error becomes the error that ends reading.
type execStream struct {
	io.WriteCloser
	// frames each have a header of 8 bytes: the stream that they belong to, padding, and their length.
	frames *bufio.Reader
	unread int
	stderr []byte
}

func (s *execStream) Read(p []byte) (int, error) {
	for s.unread == 0 {
		if err := s.nextFrame(); errors.Is(err, io.EOF) && len(s.stderr) > 0 {
			return 0, fmt.Errorf("the guest printed %q", bytes.TrimSpace(s.stderr))
		} else if err != nil {
			return 0, err
		}
	}
	n, err := s.frames.Read(p[:min(len(p), s.unread)])
	s.unread -= n
	return n, err
}

func (s *execStream) nextFrame() error {
	var header [8]byte
	if _, err := io.ReadFull(s.frames, header[:]); err != nil {
		return err
	}
	size := int(binary.BigEndian.Uint32(header[4:]))
	if stdcopy.StdType(header[0]) == stdcopy.Stdout {
		s.unread = size
		return nil
	}
	kept := make([]byte, min(size, maxStderr-len(s.stderr)))
	if _, err := io.ReadFull(s.frames, kept); err != nil {
		return err
	}
	s.stderr = append(s.stderr, kept...)
	_, err := s.frames.Discard(size - len(kept))
	return err
}
