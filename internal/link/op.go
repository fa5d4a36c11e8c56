package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"agentbox/internal/trace"
)

const (
	opSuffix = "@op.agentbox"
	// maxAnswer limits the size of an operation's result, which the host holds in memory.
	maxAnswer = 32 << 20
)

// Op names an operation that the guest performs in its own process, with the types of its
// argument and its result. Each call is one SSH channel, and may stream bytes both ways as well.
// An argument is at most 200 KiB; what is larger goes in the stream.
type Op[In, Out any] string

// None is the argument or result of an operation that has none.
type None struct{}

// response is sent on the channel's stderr stream, after the operation has ended.
type response[Out any] struct {
	Value Out    `json:"value"`
	Error string `json:"error,omitempty"`
}

// Call performs the operation.
func (op Op[In, Out]) Call(ctx context.Context, c *Client, in In) (Out, error) {
	return op.Stream(ctx, c, in, func(io.ReadWriteCloser) error { return nil })
}

// Stream performs the operation while transfer reads and writes its stream. Closing the stream, or returning from
// transfer, ends the guest's input. Ending ctx closes the client.
func (op Op[In, Out]) Stream(ctx context.Context, c *Client, in In, transfer func(io.ReadWriteCloser) error) (out Out, err error) {
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	step := trace.Begin("link: %s", op)
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, ErrLost) {
			// Some operations last until their machine is removed.
			step.EndWith("the link ended")
			return
		}
		_ = step.End(err)
	}()

	argument, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	channel, requests, err := c.OpenChannel(string(op)+opSuffix, argument)
	if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
		return out, fmt.Errorf("the box refused %s: %s", string(op), refusal.Message)
	} else if err != nil {
		return out, fmt.Errorf("%w: %w", ErrLost, err)
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)

	stream := &opStream{Channel: channel}
	transferErr := transfer(stream)
	if transferErr != nil && !stream.ended.Load() {
		return out, transferErr
	}
	_ = channel.CloseWrite()

	var reply response[Out]
	if err := json.NewDecoder(io.LimitReader(channel.Stderr(), maxAnswer)).Decode(&reply); err != nil {
		return out, fmt.Errorf("%w during %s: %w", ErrLost, string(op), err)
	}
	// If the guest failed first, its error is the cause of any error in transfer.
	if reply.Error != "" {
		return out, errors.New(reply.Error)
	}
	return reply.Value, transferErr
}

// opStream records whether the guest has stopped reading or writing.
type opStream struct {
	ssh.Channel
	ended atomic.Bool
}

func (s *opStream) Read(p []byte) (int, error)  { return s.recordEnd(s.Channel.Read(p)) }
func (s *opStream) Write(p []byte) (int, error) { return s.recordEnd(s.Channel.Write(p)) }
func (s *opStream) Close() error                { return s.CloseWrite() }

func (s *opStream) recordEnd(n int, err error) (int, error) {
	if err != nil {
		s.ended.Store(true)
	}
	return n, err
}

// Ops is the guest's table of operations.
type Ops map[string]func(ctx context.Context, argument []byte, stream io.ReadWriter) any

// Handle adds the operation to ops.
func (op Op[In, Out]) Handle(ops Ops, perform func(context.Context, In) (Out, error)) {
	op.HandleStream(ops, func(ctx context.Context, in In, _ io.ReadWriter) (Out, error) { return perform(ctx, in) })
}

// HandleStream adds an operation that uses its stream to ops.
func (op Op[In, Out]) HandleStream(ops Ops, perform func(context.Context, In, io.ReadWriter) (Out, error)) {
	ops[string(op)] = func(ctx context.Context, argument []byte, stream io.ReadWriter) any {
		var in In
		var reply response[Out]
		err := json.Unmarshal(argument, &in)
		if err == nil {
			reply.Value, err = perform(ctx, in, stream)
		}
		if err != nil {
			reply.Error = err.Error()
		}
		return reply
	}
}

// Serve performs the operation that a new channel asks for, or rejects the channel. The operation's context ends when
// the host disconnects.
func (ops Ops) Serve(ctx context.Context, request ssh.NewChannel) {
	name, isOp := strings.CutSuffix(request.ChannelType(), opSuffix)
	perform := ops[name]
	if !isOp || perform == nil {
		_ = request.Reject(ssh.UnknownChannelType, "its guest does not know this operation")
		return
	}
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		ssh.DiscardRequests(requests)
		cancel()
	}()
	// This can fail only if the host has disconnected.
	_ = json.NewEncoder(channel.Stderr()).Encode(perform(ctx, request.ExtraData(), channel))
}
