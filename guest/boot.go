package guest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"agentbox/fork"
	"agentbox/guest/workspace"
	"agentbox/internal/build"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

const (
	linkSocket = link.RunDir + "/link.sock"
	bootWait   = 20 * time.Second
)

// daemon is a box's main process.
type daemon struct {
	hello   link.Hello
	ssh     *ssh.ServerConfig
	ops     link.Ops
	env     *environment
	uplink  uplink
	turns   *turns
	restart context.CancelCauseFunc
}

// boot makes the machine into a box and serves the host until ctx ends.
func boot(ctx context.Context, linkFD int, kept bool) error {
	if err := probePidfd(); err != nil {
		return err
	}
	if err := installHooks(); err != nil {
		slog.Warn("the agents' state may not be known", "error", err)
	}
	if os.Getuid() == 0 {
		if err := settleAsRoot(); err != nil {
			return fmt.Errorf("set up the user %s: %w", link.User, err)
		}
	}
	if newer, err := installPrograms(); err != nil {
		return err
	} else if newer {
		return becomeInstalled()
	}

	ctx, restart := context.WithCancelCause(ctx)
	defer restart(nil)
	d, err := newDaemon(restart)
	if err != nil {
		return err
	}
	d.hello.Distant = kept
	if kept {
		go func() {
			_, err := io.Copy(io.Discard, os.Stdin)
			restart(errors.Join(errors.New("the keeper has ended"), err))
		}()
	}
	if err := d.serve(ctx, linkFD); errors.Is(context.Cause(ctx), errUpgraded) {
		return becomeInstalled()
	} else if ctx.Err() == nil {
		return err
	}
	return nil
}

func newDaemon(restart context.CancelCauseFunc) (*daemon, error) {
	d := &daemon{ops: link.Ops{}, restart: restart}
	d.hello = link.Hello{Protocol: link.Protocol, Arch: runtime.GOARCH}
	var err error
	if d.hello.Build, err = build.Hash("/proc/self/exe"); err != nil {
		return nil, err
	}
	if d.env, err = loadEnvironment(); err != nil {
		return nil, err
	}
	if d.ssh, err = newSSHConfig(); err != nil {
		return nil, err
	}
	guestapi.Configure.HandleStream(d.ops, d.configure)
	guestapi.Upgrade.HandleStream(d.ops, d.upgrade)
	d.turns = newTurns(d.ops, func() { d.uplink.notify(guestapi.TurnChanged) })
	guestapi.StartSession.HandleStream(d.ops, gated(d.turns.startSession))
	guestapi.CloseEnded.Handle(d.ops, closeEnded)
	guestapi.Sessions.Handle(d.ops, listSessions)
	guestapi.EndSessions.Handle(d.ops, endSessions)
	guestapi.CopyOut.HandleStream(d.ops, copyOut)
	guestapi.Carry.HandleStream(d.ops, receiveCarried)
	guestapi.PrivatePaths.Handle(d.ops, privatePaths)
	fork.Serve(d.ops)
	guestapi.CopyIn.HandleStream(d.ops, gated(copyIn))
	return d, nil
}

func (d *daemon) serve(ctx context.Context, linkFD int) error {
	project := workspace.Workspace{
		Dir: link.Workspace, StateDir: link.StateDir, Heritable: []string{"tasks"},
		CarriedList: carriedFile, Conversations: conversationPaths(),
	}
	watcher, err := project.Serve(d.ops)
	if err != nil {
		return err
	}
	gateway, err := net.Listen("tcp", link.Gateway)
	if err != nil {
		return err
	}
	links, err := listenForLinks(linkFD)
	if err != nil {
		return err
	}
	controls, err := listenForControl()
	if err != nil {
		return err
	}
	units := supervise(d.ops)
	defer units.Close()
	freezer := &freezer{kept: d.hello.Distant, suspend: units.Suspend, removeLocks: project.RemoveLocks}
	guestapi.Freeze.HandleStream(d.ops, freezer.freeze)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return accept(ctx, controls, d.serveSSH) })
	group.Go(func() error { return d.turns.follow(ctx) })
	group.Go(func() error { return accept(ctx, links, d.serveLink) })
	group.Go(func() error { return accept(ctx, gateway, d.uplink.forward) })
	group.Go(func() error {
		return watcher.Run(ctx, func(repo string) { d.uplink.notify(guestapi.RefsChanged + "?repo=" + url.QueryEscape(repo)) })
	})
	return group.Wait()
}

func listenForLinks(inherited int) (net.Listener, error) {
	if inherited == 0 {
		if err := os.RemoveAll(linkSocket); err != nil {
			return nil, err
		}
		return net.Listen("unix", linkSocket)
	}
	// The descriptor itself stays open for the guest that replaces this one, and for nothing else.
	syscall.CloseOnExec(inherited)
	inheritedLink = os.NewFile(uintptr(inherited), "link")
	return net.FileListener(inheritedLink)
}

// accept serves each connection in a goroutine of its own, until ctx ends or the listener fails.
func accept(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) error {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			time.Sleep(100 * time.Millisecond)
			continue
		} else if err != nil {
			return err
		}
		go serve(ctx, conn)
	}
}

func (d *daemon) serveLink(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	l, err := link.Offer(conn, d.hello)
	if err != nil {
		slog.Warn("open link", "error", err)
		return
	}
	defer d.uplink.use(l)()
	slog.Debug("link ended", "reason", accept(ctx, l, d.serveSSH))
}

// dialLink connects to the main process, which may still be starting.
func dialLink(ctx context.Context) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, bootWait)
	defer cancel()
	conn, err := net.Dial("unix", linkSocket)
	for ; err != nil; conn, err = net.Dial("unix", linkSocket) {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("the box's main process does not answer: %w", err)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return conn, nil
}

func joinLink(ctx context.Context) error {
	conn, err := dialLink(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return joinStandardStreams(conn)
}

// joinStandardStreams copies both ways until either side ends.
func joinStandardStreams(conn io.ReadWriter) error {
	ended := make(chan error, 2)
	go func() { _, err := io.Copy(conn, os.Stdin); ended <- err }()
	go func() { _, err := io.Copy(os.Stdout, conn); ended <- err }()
	return <-ended
}
