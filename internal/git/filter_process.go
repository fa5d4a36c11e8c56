package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"syscall"
)

// This file implements the client and the server of git's long-running filter protocol: see gitattributes(5).

const (
	filterVersion = "version=2"
	filterSuccess = "success"
)

var filterCapabilities = []string{"capability=" + string(Clean), "capability=" + string(Smudge)}

// filterCommand runs a line in a process group of its own, so that ending it ends each program of a pipeline.
func (r Repo) filterCommand(ctx context.Context, line string) *Cmd {
	cmd := r.prepare(exec.CommandContext(ctx, "sh", "-c", line), "filter").Lingering()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// FilterProcess is a filter that converts one file after another.
type FilterProcess struct {
	cmd          *Cmd
	input        io.Closer
	packets      packets
	capabilities []string
}

// StartFilter runs the Process of a filter until Close is called, or ctx ends.
func StartFilter(ctx context.Context, r Repo, line string, messages io.Writer) (*FilterProcess, error) {
	cmd := r.filterCommand(ctx, line)
	cmd.Stderr = messages
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &FilterProcess{cmd: cmd, input: input, packets: newPackets(output, input)}
	if err := p.handshake(); err != nil {
		_ = p.Close() // The filter has printed the reason to messages.
		return nil, fmt.Errorf("it did not start: %w", err)
	}
	return p, nil
}

func (p *FilterProcess) handshake() error {
	if err := p.packets.writeList("git-filter-client", filterVersion); err != nil {
		return err
	}
	greeting, err := p.packets.readList()
	if err != nil {
		return err
	} else if !slices.Equal(greeting, []string{"git-filter-server", filterVersion}) {
		return fmt.Errorf("its handshake was %.100q", greeting)
	}
	if err := p.packets.writeList(filterCapabilities...); err != nil {
		return err
	}
	p.capabilities, err = p.packets.readList()
	return err
}

// Converts reports whether the filter works in a direction.
func (p *FilterProcess) Converts(direction Direction) bool {
	return slices.Contains(p.capabilities, "capability="+string(direction))
}

// Convert converts one file. After an error, only Close may be called.
func (p *FilterProcess) Convert(direction Direction, path string, in io.Reader, out io.Writer) error {
	if err := p.packets.writeList("command="+string(direction), "pathname="+path); err != nil {
		return err
	}
	if _, err := io.Copy(p.packets, in); err != nil {
		return err
	}
	if err := p.packets.writeList(); err != nil {
		return err
	}
	status, err := p.packets.readList()
	if err == nil && valueIn(status, "status") == filterSuccess {
		if err := p.packets.copyFile(out); err != nil {
			return err
		}
		var last []string
		last, err = p.packets.readList()
		status = append(status, last...)
	}
	if err == nil && valueIn(status, "status") != filterSuccess {
		return fmt.Errorf("it answered %.100q", status)
	}
	return err
}

// Close closes the filter's input, and waits for it to exit.
func (p *FilterProcess) Close() error {
	return errors.Join(p.input.Close(), p.cmd.Wait())
}

// Converter converts one file for ServeFilter. It need not read all of in.
type Converter func(direction Direction, path string, in io.Reader, out io.Writer) error

// ServeFilter serves the filter protocol to git over in and out. If convert fails, git gets an error status without the
// reason.
func ServeFilter(in io.Reader, out io.Writer, convert Converter) error {
	p := newPackets(in, out)
	for _, answer := range [][]string{{"git-filter-server", filterVersion}, filterCapabilities} {
		if _, err := p.readList(); err != nil {
			return err
		}
		if err := p.writeList(answer...); err != nil {
			return err
		}
	}
	for {
		request, err := p.readList()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := serveFile(p, request, convert); err != nil {
			return err
		}
	}
}

func serveFile(p packets, request []string, convert Converter) error {
	content, received := io.Pipe()
	response := &filterResponse{packets: p, content: content, received: make(chan error, 1)}
	go func() {
		err := p.copyFile(received)
		received.CloseWithError(err)
		response.received <- err
	}()
	var lastStatus []string
	if convert(Direction(valueIn(request, "command")), valueIn(request, "pathname"), content, response) != nil {
		lastStatus = []string{"status=error"}
	}
	if err := response.begin(); err != nil {
		return err
	}
	if err := p.writeList(); err != nil {
		return err
	}
	return p.writeList(lastStatus...)
}

// filterResponse writes a converted file. Git reads none of it until it has sent all of the original.
type filterResponse struct {
	packets  packets
	content  io.Reader
	received chan error
	begun    bool
}

func (r *filterResponse) begin() error {
	if r.begun {
		return nil
	}
	r.begun = true
	_, _ = io.Copy(io.Discard, r.content) // The channel has any error.
	if err := <-r.received; err != nil {
		return err
	}
	return r.packets.writeList("status=" + filterSuccess)
}

func (r *filterResponse) Write(content []byte) (int, error) {
	if err := r.begin(); err != nil {
		return 0, err
	}
	return r.packets.Write(content)
}
