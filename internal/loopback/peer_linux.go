package loopback

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// socketID, diagRequest and diagAnswer are the structures of sock_diag(7) for internet sockets, behind their netlink headers.
type socketID struct {
	SourcePort, DestinationPort [2]byte
	Source, Destination         [16]byte
	Interface                   uint32
	Cookie                      [2]uint32
}

type diagRequest struct {
	Header                          unix.NlMsghdr
	Family, Protocol, Extensions, _ uint8
	States                          uint32
	ID                              socketID
}

type diagAnswer struct {
	Header                                     unix.NlMsghdr
	Family, State, Timer, Retransmits          uint8
	ID                                         socketID
	Expires, ReadQueue, WriteQueue, UID, Inode uint32
}

// socketOwner returns the user of the TCP socket that is connected from one address to another.
func socketOwner(from, to netip.AddrPort) (uint32, error) {
	const anything = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: anything, ID: socketID{Cookie: [2]uint32{anything, anything}}}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if from.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], from.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], to.Port())
	copy(request.ID.Source[:], from.Addr().AsSlice())
	copy(request.ID.Destination[:], to.Addr().AsSlice())

	answer, err := askKernel(request)
	switch {
	case errors.Is(err, unix.ENOENT):
		return 0, errNoSocket
	case err != nil:
		return 0, fmt.Errorf("ask the kernel: %w", err)
	case answer.ID.DestinationPort != request.ID.DestinationPort:
		// There is no such connection, so the kernel has answered with a listener on that port.
		return 0, errNoSocket
	case answer.Inode == 0:
		// The kernel reports such a socket as root's.
		return 0, errors.New("the program has closed it already")
	}
	return answer.UID, nil
}

func askKernel(request diagRequest) (answer diagAnswer, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return answer, err
	}
	socket := os.NewFile(uintptr(fd), "sock_diag")
	defer socket.Close()
	if err := binary.Write(socket, binary.NativeEndian, request); err != nil {
		return answer, err
	}
	reply := make([]byte, os.Getpagesize())
	n, err := socket.Read(reply)
	if err != nil {
		return answer, err
	}
	var failure struct {
		Header unix.NlMsghdr
		Code   int32
	}
	if _, err := binary.Decode(reply[:n], binary.NativeEndian, &failure); err == nil && failure.Header.Type == unix.NLMSG_ERROR {
		return answer, syscall.Errno(-failure.Code)
	}
	_, err = binary.Decode(reply[:n], binary.NativeEndian, &answer)
	return answer, err
}

// sharesLoopbackWithWindows reports whether this is WSL, where the user's browser may connect from outside Linux.
func sharesLoopbackWithWindows() bool {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // If it is unreadable, assume that this is not WSL.
	return bytes.Contains(release, []byte("microsoft-standard"))
}
