package hetznersim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"agentbox/e2e/sim"
	"agentbox/internal/text"
)

// firstBoot does cloud-init's part. As on Hetzner, keys from a snapshot stay, and root's password is expired
// unless the server has a key and its user data says otherwise.
func firstBoot(machine *sim.Machine, userData string, keys []string) error {
	config := struct {
		DeleteKeys bool                  `yaml:"ssh_deletekeys"`
		Passwords  struct{ Expire bool } `yaml:"chpasswd"`
	}{}
	config.Passwords.Expire = true
	if strings.HasPrefix(userData, "#cloud-config\n") {
		if err := yaml.Unmarshal([]byte(userData), &config); err != nil {
			return err
		}
	}
	script := []string{"install -d -m 700 /root/.ssh", "mkdir -p /run/sshd", "printf '%s\\n' " + text.Quote(keys...) + " >>/root/.ssh/authorized_keys"}
	if config.DeleteKeys {
		script = append(script, "rm -f /etc/ssh/ssh_host_*")
	}
	if config.Passwords.Expire || len(keys) == 0 {
		script = append(script, "chage --lastday 0 root")
	}
	_, err := machine.Sh(strings.Join(append(script, "test -e "+hostKey+" || ssh-keygen -q -t ed25519 -N '' -f "+hostKey), "\n"))
	return err
}

const hostKey = "/etc/ssh/ssh_host_ed25519_key"

// listen gives a server the lowest free address, so that addresses are reused.
func (c *Cloud) listen(s *server) error {
	for last := 2; last < 255; last++ {
		address := fmt.Sprint("127.0.22.", last)
		if slices.ContainsFunc(c.servers, func(other *server) bool { return other.PublicNet.IPv4.IP == address }) {
			continue
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(address, c.port))
		if err != nil {
			return err
		}
		s.PublicNet.IPv4.IP = address
		s.listener = c.wire.Listen(listener)
		c.background.Go(func() {
			for {
				conn, err := s.listener.Accept()
				if err != nil {
					return
				}
				c.background.Go(func() { c.serveSSH(s, conn) })
			}
		})
		return nil
	}
	return errors.New("none is free")
}

func (c *Cloud) serveSSH(s *server, conn net.Conn) {
	defer conn.Close()
	from := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	c.mu.Lock()
	open := s.Status == "running" && !s.booting &&
		(len(s.firewalls) == 0 || slices.ContainsFunc(s.firewalls, func(f *firewall) bool { return f.allowsSSH(from) }))
	machine := s.machine
	s.booting = false
	c.mu.Unlock()
	if !open {
		return
	}
	sshd := machine.Command(context.Background(), "root", "/usr/sbin/sshd", "-i", "-h", hostKey)
	sshd.Stdout = conn
	input, err := sshd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(input, conn) // Either side may hang up.
		input.Close()
	}()
	_ = sshd.Run() // It fails at the end of any connection.
}
