package firewall

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const (
	loopbackIndex         = 1
	neighbourSolicitation = 135
	neighbourAdvert       = 136
	// elementsPerMessage keeps each message about a set within netlink's limit.
	elementsPerMessage = 512
)

// ipVersion says where a packet has its destination.
type ipVersion struct {
	protocol byte
	offset   uint32
	address  nftables.SetDatatype
}

// Load replaces the rules of this process's network namespace, in one transaction.
func Load(rules Rules) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	table := &nftables.Table{Family: nftables.TableFamilyINet, Name: "agentbox"}
	// Adding the table first lets the deletion succeed where there was none.
	conn.DelTable(conn.AddTable(table))
	conn.AddTable(table)

	output, err := outputRules(conn, table, rules)
	if err != nil {
		return err
	}
	addChain(conn, table, "output", nftables.ChainHookOutput, output)
	addChain(conn, table, "input", nftables.ChainHookInput, inputRules())
	if err := conn.Flush(); err != nil {
		return fmt.Errorf("load nftables rules: %w", err)
	}
	return nil
}

// addChain adds a chain that drops whatever none of its rules decides.
func addChain(conn *nftables.Conn, table *nftables.Table, name string, hook *nftables.ChainHook, rules [][]expr.Any) {
	chain := conn.AddChain(&nftables.Chain{
		Table: table, Name: name, Type: nftables.ChainTypeFilter, Hooknum: hook,
		Priority: nftables.ChainPriorityFilter, Policy: new(nftables.ChainPolicyDrop),
	})
	for _, rule := range rules {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: rule})
	}
}

func inputRules() [][]expr.Any {
	return [][]expr.Any{
		then(expr.VerdictAccept, onLoopback(expr.MetaKeyIIF)),
		then(expr.VerdictAccept, inState(expr.CtStateBitESTABLISHED|expr.CtStateBitRELATED)),
		then(expr.VerdictAccept, findsNeighbours()),
	}
}

func outputRules(conn *nftables.Conn, table *nftables.Table, rules Rules) ([][]expr.Any, error) {
	v4 := ipVersion{protocol: unix.NFPROTO_IPV4, offset: 16, address: nftables.TypeIPAddr}
	v6 := ipVersion{protocol: unix.NFPROTO_IPV6, offset: 24, address: nftables.TypeIP6Addr}
	list := [][]expr.Any{
		then(expr.VerdictDrop, v4.to(netip.PrefixFrom(marker.Addr(), 32))),
		then(expr.VerdictAccept, onLoopback(expr.MetaKeyOIF)),
		then(expr.VerdictAccept, findsNeighbours()),
	}
	for _, version := range []ipVersion{v4, v6} {
		set, err := version.addSet(conn, table, rules.Allowed)
		if err != nil {
			return nil, err
		}
		list = append(list,
			then(expr.VerdictAccept, hasProtocol(unix.IPPROTO_TCP), version.toOneOf(set)),
			then(expr.VerdictAccept, hasProtocol(unix.IPPROTO_UDP), version.toOneOf(set)))
	}

	// A reset fails a connection at once, where a dropped packet would be sent again. Other senders get EPERM.
	refuse := conn.AddChain(&nftables.Chain{Table: table, Name: "refuse"})
	reset := append(hasProtocol(unix.IPPROTO_TCP), &expr.Reject{Type: unix.NFT_REJECT_TCP_RST})
	conn.AddRule(&nftables.Rule{Table: table, Chain: refuse, Exprs: reset})
	toRefuse := &expr.Verdict{Kind: expr.VerdictGoto, Chain: refuse.Name}
	for _, prefix := range rules.Blocked {
		list = append(list, append(v4.to(prefix), toRefuse))
	}
	return append(list, then(expr.VerdictAccept, v4.matches()), []expr.Any{toRefuse}), nil
}

func then(verdict expr.VerdictKind, conditions ...[]expr.Any) []expr.Any {
	return append(slices.Concat(conditions...), &expr.Verdict{Kind: verdict})
}

func metaIs(key expr.MetaKey, value ...byte) []expr.Any {
	return []expr.Any{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Register: 1, Data: value}}
}

func onLoopback(direction expr.MetaKey) []expr.Any {
	return metaIs(direction, binary.NativeEndian.AppendUint32(nil, loopbackIndex)...)
}

func hasProtocol(protocol byte) []expr.Any { return metaIs(expr.MetaKeyL4PROTO, protocol) }

func inState(states uint32) []expr.Any {
	zero := make([]byte, 4)
	return []expr.Any{
		&expr.Ct{Key: expr.CtKeySTATE, Register: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: binary.NativeEndian.AppendUint32(nil, states), Xor: zero},
		&expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: zero},
	}
}

// findsNeighbours matches what the kernel must send to reach an allowed IPv6 address. A program would need NET_RAW.
func findsNeighbours() []expr.Any {
	return append(hasProtocol(unix.IPPROTO_ICMPV6),
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Len: 1},
		&expr.Range{Register: 1, FromData: []byte{neighbourSolicitation}, ToData: []byte{neighbourAdvert}})
}

func (v ipVersion) matches() []expr.Any { return metaIs(expr.MetaKeyNFPROTO, v.protocol) }

func (v ipVersion) loadDestination() []expr.Any {
	return append(v.matches(), &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: v.offset, Len: v.address.Bytes})
}

func (v ipVersion) to(prefix netip.Prefix) []expr.Any {
	mask := net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())
	return append(v.loadDestination(),
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: v.address.Bytes, Mask: mask, Xor: make([]byte, len(mask))},
		&expr.Cmp{Register: 1, Data: prefix.Masked().Addr().AsSlice()})
}

// toOneOf looks up the destination's address followed by its port.
func (v ipVersion) toOneOf(set *nftables.Set) []expr.Any {
	afterAddress := unix.NFT_REG32_00 + v.address.Bytes/4
	return append(v.loadDestination(),
		&expr.Payload{DestRegister: afterAddress, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2},
		&expr.Lookup{SourceRegister: 1, SetName: set.Name, SetID: set.ID})
}

// addSet adds a set of those endpoints that are of this version.
func (v ipVersion) addSet(conn *nftables.Conn, table *nftables.Table, endpoints []netip.AddrPort) (*nftables.Set, error) {
	set := &nftables.Set{Table: table, Name: "allowed_" + v.address.Name, KeyType: nftables.MustConcatSetType(v.address, nftables.TypeInetService)}
	if err := conn.AddSet(set, nil); err != nil {
		return nil, err
	}
	var elements []nftables.SetElement
	for _, endpoint := range endpoints {
		address := endpoint.Addr().AsSlice()
		if len(address) == int(v.address.Bytes) {
			// Each part of a key is padded to four bytes.
			key := append(binary.BigEndian.AppendUint16(address, endpoint.Port()), 0, 0)
			elements = append(elements, nftables.SetElement{Key: key})
		}
	}
	for some := range slices.Chunk(elements, elementsPerMessage) {
		if err := conn.SetAddElements(set, some); err != nil {
			return nil, err
		}
	}
	return set, nil
}
