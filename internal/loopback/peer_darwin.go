package loopback

import (
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"
)

// socketOwner returns the user of the TCP socket that is connected from one address to another.
func socketOwner(from, to netip.AddrPort) (uint32, error) {
	table, err := unix.SysctlRaw("net.inet.tcp.pcblist_n")
	// The table may grow between the call that measures it and the one that reads it.
	for attempt := 1; err != nil && attempt < 5; attempt++ {
		table, err = unix.SysctlRaw("net.inet.tcp.pcblist_n")
	}
	if err != nil {
		return 0, fmt.Errorf("ask the kernel: %w", err)
	}
	return ownerInPCBList(table, from, to)
}

func sharesLoopbackWithWindows() bool { return false }
