package loopback

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
)

// ErrOtherUser refuses a connection that another user of the machine has made.
var ErrOtherUser = errors.New("it comes from another user of this machine")

// errNoSocket means that no program on this machine holds the other end of a connection.
var errNoSocket = errors.New("no open socket is at its other end")

// CheckPeer refuses an accepted TCP connection unless this user or root holds its other end. The kernel says who does, so the
// client presents no secret. The addresses are the connection's, as net.Addr prints them.
func CheckPeer(local, remote string) error {
	server, serverErr := netip.ParseAddrPort(local)
	client, clientErr := netip.ParseAddrPort(remote)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return err
	}
	uid, err := socketOwner(client, server)
	switch {
	case errors.Is(err, errNoSocket) && sharesLoopbackWithWindows():
		return nil
	case err != nil:
		return fmt.Errorf("its user is not known: %w", err)
	case uid != 0 && int(uid) != os.Geteuid():
		return ErrOtherUser
	}
	return nil
}
