package loopback

import (
	"encoding/binary"
	"net/netip"
)

// macOS lists its TCP sockets as records that start with their length and kind, and are padded to 8 bytes.
// These are the kinds, and the offsets in struct xinpcb_n and struct xsocket_n, which follows it.
const (
	kindSocket = 0x01
	kindPCB    = 0x10

	pcbForeignPort    = 16
	pcbLocalPort      = 18
	pcbVersionFlags   = 44
	pcbForeignAddress = 48
	pcbLocalAddress   = 64
	pcbSize           = 80
	flagIPv4          = 0x01

	socketType = 16
	socketUID  = 64
	socketSize = 68
)

// ownerInPCBList finds a socket in the value of net.inet.tcp.pcblist_n. It is built everywhere, so that it is tested everywhere.
func ownerInPCBList(table []byte, from, to netip.AddrPort) (uint32, error) {
	const header = 8
	wanted := false
	for len(table) >= header {
		size := int(binary.LittleEndian.Uint32(table))
		if size < header || size > len(table) {
			break
		}
		record := table[:size]
		switch kind := binary.LittleEndian.Uint32(record[4:]); {
		case kind == kindPCB && size >= pcbSize:
			wanted = pcbAddress(record, pcbLocalAddress, pcbLocalPort) == from && pcbAddress(record, pcbForeignAddress, pcbForeignPort) == to
		// A socket that has gone is all zeros, which would read as root's.
		case kind == kindSocket && size >= socketSize && wanted && record[socketType] != 0:
			return binary.LittleEndian.Uint32(record[socketUID:]), nil
		}
		table = table[min((size+7)&^7, len(table)):]
	}
	return 0, errNoSocket
}

func pcbAddress(record []byte, addressAt, portAt int) netip.AddrPort {
	raw := record[addressAt : addressAt+16]
	if record[pcbVersionFlags]&flagIPv4 != 0 {
		raw = raw[12:]
	}
	address, _ := netip.AddrFromSlice(raw) // It has 4 or 16 bytes.
	return netip.AddrPortFrom(address, binary.BigEndian.Uint16(record[portAt:]))
}
