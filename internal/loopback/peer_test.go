package loopback

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
)

func TestAPeerIsKnownUntilItHasClosed(t *testing.T) {
	listener, err := Listen(0)
	want.OK(t, err)
	defer listener.Close()
	for _, socket := range listener.sockets {
		client, err := net.Dial("tcp", socket.Addr().String())
		want.OK(t, err)
		server, err := listener.Accept()
		want.OK(t, err)
		defer server.Close()
		check := func() error { return CheckPeer(server.LocalAddr().String(), server.RemoteAddr().String()) }
		want.OK(t, check())

		want.OK(t, client.(*net.TCPConn).CloseWrite())
		_, err = io.ReadAll(server)
		want.OK(t, err)
		want.OK(t, check())

		want.OK(t, client.Close())
		if runtime.GOOS == "linux" {
			want.Says(t, check(), "closed it already")
		}
		if !sharesLoopbackWithWindows() {
			// A listener of the user's is not the other end of anything.
			want.Says(t, CheckPeer("127.0.0.1:1", listener.Addr().String()), "not known")
		}
	}
}

// pcbRecords lays a socket out as XNU's struct xinpcb_n and struct xsocket_n do, with a record of another kind after them.
func pcbRecords(from, to netip.AddrPort, uid uint32) []byte {
	pcb := make([]byte, 104)
	copy(pcb, []byte{104, 0, 0, 0, 0x10})
	binary.BigEndian.PutUint16(pcb[16:], to.Port())
	binary.BigEndian.PutUint16(pcb[18:], from.Port())
	pcb[44] = 2
	if from.Addr().Is4() {
		pcb[44] = 1
	}
	copy(pcb[64-to.Addr().BitLen()/8:], to.Addr().AsSlice())
	copy(pcb[80-from.Addr().BitLen()/8:], from.Addr().AsSlice())
	socket := make([]byte, 80)
	copy(socket, []byte{76, 0, 0, 0, 1})
	socket[16] = 1
	binary.LittleEndian.PutUint32(socket[64:], uid)
	return slices.Concat(pcb, socket, []byte{8, 0, 0, 0, 2, 0, 0, 0})
}

func TestOwnerInTheSocketTableOfMacOS(t *testing.T) {
	for _, host := range []string{"127.0.0.1", "[::1]"} {
		server := netip.MustParseAddrPort(host + ":24817")
		client := netip.MustParseAddrPort(host + ":50000")
		start := append([]byte{24}, make([]byte, 23)...)
		table := slices.Concat(start, pcbRecords(server, client, 501), pcbRecords(client, server, 502))
		uid, err := ownerInPCBList(table, client, server)
		want.OK(t, err)
		want.Equal(t, uid, 502)
		for cut := range len(table) - 12 {
			_, err := ownerInPCBList(table[:cut], client, server)
			want.Says(t, err, "no open socket")
		}
	}
}
