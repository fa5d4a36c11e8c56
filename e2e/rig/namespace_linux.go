package rig

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Namespace is a network namespace with no route out.
type Namespace struct {
	t    T
	file *os.File
}

// NewNamespace makes one that has only its loopback, and goes when the test ends.
func NewNamespace(t T) Namespace {
	t.Helper()
	Need(t, "ip", "nsenter")
	n := Namespace{t: t}
	err := onOwnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err == nil {
			n.file, err = os.Open("/proc/thread-self/ns/net")
		}
		return err
	})
	if err != nil {
		Lacking(t, "only root can make a network namespace: %v", err)
	}
	t.Cleanup(func() { _ = n.file.Close() })
	n.IP("link set lo up")
	return n
}

// EngineNamespace is that of the private engine. One test at a time may have it, so tests can use fixed addresses.
func EngineNamespace(t T) Namespace {
	t.Helper()
	dir := filepath.Join(cacheDir(), "engine")
	if Docker(t) != "unix://"+dir+"/docker.sock" {
		Lacking(t, "only the private engine's network may be changed: set AGENTBOX_RIG_ENGINE=private")
	}
	pid, err := os.ReadFile(filepath.Join(dir, "pid"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	file, err := os.Open("/proc/" + strings.TrimSpace(string(pid)) + "/ns/net")
	if err != nil {
		Lacking(t, "only root can enter the engine's network namespace: %v", err)
	}
	turn := flock.New(filepath.Join(dir, "network.lock"))
	if err := turn.Lock(); err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = errors.Join(file.Close(), turn.Close()) })
	n := Namespace{t: t, file: file}
	if routes := n.IP("route show default"); routes != "" {
		t.Fatalf("the private engine has a route out: %s", routes)
	}
	return n
}

// onOwnThread runs f on a thread that ends with it.
func onOwnThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	return <-done
}

func (n Namespace) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.file.Fd()) }

// Do runs f in the namespace. The sockets that f opens stay there.
func (n Namespace) Do(f func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return f()
	})
}

// IP runs the ip command in the namespace once for each line, and returns what the last one printed.
func (n Namespace) IP(lines ...string) (output string) {
	n.t.Helper()
	for _, line := range lines {
		var err error
		if output, err = probe("nsenter", append([]string{"--net=" + n.path(), "ip"}, strings.Fields(line)...)...); err != nil {
			n.t.Fatalf("ip %s: %v", line, err)
		}
	}
	return output
}

// Connect joins two namespaces by a link of that name in each. Its addresses and routes go when the test ends.
func (n Namespace) Connect(other Namespace, name string) {
	n.t.Helper()
	n.IP(fmt.Sprintf("link add %s type veth peer name %[1]s netns %s", name, other.path()))
	n.t.Cleanup(func() { n.IP("link delete " + name) })
	n.IP("link set " + name + " up")
	other.IP("link set " + name + " up")
}

// Echo answers TCP and UDP at an address with what it is sent.
func (n Namespace) Echo(address string) {
	n.t.Helper()
	n.ServeUDP(address, func(request []byte) []byte { return request })
	var listener net.Listener
	err := n.Do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	if err != nil {
		n.t.Fatalf("%v", err)
	}
	n.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
}

// ServeUDP answers each datagram at an address.
func (n Namespace) ServeUDP(address string, answer func(request []byte) []byte) {
	n.t.Helper()
	var conn net.PacketConn
	err := n.Do(func() (err error) {
		conn, err = net.ListenPacket("udp", address)
		return err
	})
	if err != nil {
		n.t.Fatalf("%v", err)
	}
	n.t.Cleanup(func() { _ = conn.Close() })
	go func() {
		request := make([]byte, 4096)
		for size, from, err := conn.ReadFrom(request); err == nil; size, from, err = conn.ReadFrom(request) {
			_, _ = conn.WriteTo(answer(request[:size]), from)
		}
	}()
}
