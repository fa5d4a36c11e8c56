package rig

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"
	"sync"
)

const sshd = "/usr/sbin/sshd"

// The server logs in as the real user, so it must be told to leave that user's home alone.
const sshdConfig = `HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/user_key.pub
SetEnv HOME=%[1]s GIT_CONFIG_NOSYSTEM=1 DOCKER_HOST=%[2]s
AcceptEnv GIT_PROTOCOL
AuthenticationMethods publickey
PermitUserRC no
DisableForwarding yes
StrictModes no
MaxSessions 100
`

const sshConfig = `Host forge
	HostName 127.0.0.1
	Port %[2]d
	User %[3]s
	HostKeyAlias forge
	UserKnownHostsFile %[1]s/known_hosts
	IdentityFile %[1]s/user_key
	IdentitiesOnly yes
	BatchMode yes
`

// ServeGitOverSSH starts the real sshd. The user's git reaches it under the alias "forge", through
// core.sshCommand, because ssh itself takes no notice of HOME.
func (w *World) ServeGitOverSSH() *GitServer {
	w.t.Helper()
	keys := w.serveSSH("ssh", w.Getenv("DOCKER_HOST"))
	w.Home.Run("git", "config", "--global", "core.sshCommand", "ssh -F "+keys.Join("ssh_config"))

	dir := w.Root.Mkdir("ssh-remotes")
	privateLine := strings.Split(keys.Run("cat", "user_key"), "\n")[4] // earlier lines are public
	return &GitServer{URL: "forge:" + dir.Path, Dir: dir, Secret: privateLine}
}

// ServeEngineOverSSH starts the real sshd in front of the engine, and returns the alias under which the user's ssh knows it.
func (w *World) ServeEngineOverSSH() string {
	w.t.Helper()
	keys := w.serveSSH("server", Docker(w.t))
	// While the server still answers. The engine is then swept directly.
	w.t.Cleanup(func() {
		if w.binary == "" {
			return
		} else if err := destroyBoxes(w); err != nil {
			w.t.Errorf("clean up the server: %v", err)
		}
		w.Setenv("DOCKER_HOST", launch.engine)
	})
	ssh, err := w.lookPath("ssh")
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	// As the manual advises, connections are shared.
	keys.Write("bin/ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %[2]s/ssh_config -o ControlMaster=auto -o ControlPersist=5 -S %[2]s/%%r \"$@\"\n", ssh, keys.Path))
	w.AddPath(keys.Join("bin"))
	return "forge"
}

// serveSSH listens on loopback, and returns the folder with its throwaway keys and the client's ssh_config.
func (w *World) serveSSH(folder, engine string) Dir {
	w.t.Helper()
	Need(w.t, sshd, "ssh", "ssh-keygen")
	me, err := user.Current()
	if err == nil && me.Uid == "0" {
		err = os.MkdirAll("/run/sshd", 0o755) // as root, sshd insists on this folder
	}
	if err != nil {
		w.t.Fatalf("prepare sshd: %v", err)
	}
	keys := w.Root.Mkdir(folder)
	keys.Sh(`for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -C rig -f $key; done
		echo "forge $(cat host_key.pub)" >known_hosts`)
	serverConfig := keys.Write("sshd_config", fmt.Sprintf(sshdConfig, keys.Path, engine))

	// One sshd for each connection, as under inetd: no port to guess, and no daemon to outlive the test.
	address := w.accept("tcp", "127.0.0.1:0", func(ctx context.Context, conn net.Conn) error {
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			return err
		}
		defer socket.Close()
		cmd := keys.command(ctx, sshd, "-i", "-f", serverConfig, "-E", keys.Join("sshd.log"))
		cmd.Stdin = socket
		cmd.Stdout = socket
		if err := cmd.Run(); cmd.ProcessState == nil && ctx.Err() == nil {
			return err // only a failure to start: sshd exits 255 whenever a client hangs up
		}
		return nil
	})
	keys.Write("ssh_config", fmt.Sprintf(sshConfig, keys.Path, address.(*net.TCPAddr).Port, me.Username))
	return keys
}

// accept serves each connection to a new listener until the test ends, which cancels their context.
func (w *World) accept(network, address string, serve func(context.Context, net.Conn) error) net.Addr {
	w.t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				if !errors.Is(err, net.ErrClosed) {
					w.t.Errorf("%v", err)
				}
				return
			}
			running.Go(func() {
				defer conn.Close()
				if err := serve(ctx, conn); err != nil {
					w.t.Errorf("serve %v: %v", listener.Addr(), err)
				}
			})
		}
	})
	w.t.Cleanup(func() {
		cancel()
		listener.Close()
		running.Wait()
	})
	return listener.Addr()
}
