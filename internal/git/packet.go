package git

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	packetHeader = 4
	maxPacket    = 65516
	// maxListLines bounds a list of keys and values.
	maxListLines = 100
)

// packets reads and writes git's pkt-line format: see gitprotocol-common(5).
type packets struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newPackets(in io.Reader, out io.Writer) packets {
	return packets{in: bufio.NewReader(in), out: bufio.NewWriter(out)}
}

// nextSize reads a header. It returns end for the packet that ends a list or a file.
func (p packets) nextSize() (size int, end bool, err error) {
	var header [packetHeader]byte
	if _, err := io.ReadFull(p.in, header[:]); err != nil {
		return 0, false, err
	}
	total, err := strconv.ParseUint(string(header[:]), 16, 16)
	if err != nil || total > 0 && total < packetHeader {
		return 0, false, fmt.Errorf("%q does not start a packet of git's protocol", header)
	}
	return max(int(total)-packetHeader, 0), total == 0, nil
}

// readList reads lines of text up to the end of their list.
func (p packets) readList() (lines []string, err error) {
	for len(lines) < maxListLines {
		size, end, err := p.nextSize()
		if end || err != nil {
			return lines, err
		}
		line := make([]byte, size)
		if _, err := io.ReadFull(p.in, line); err != nil {
			return nil, err
		}
		lines = append(lines, strings.TrimSuffix(string(line), "\n"))
	}
	return nil, fmt.Errorf("a list has over %d lines", maxListLines)
}

// valueIn returns the last value that a list gives to key.
func valueIn(list []string, key string) string {
	for _, line := range slices.Backward(list) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			return value
		}
	}
	return ""
}

// writeList writes the lines, ends the list or the file, and sends all that is buffered.
func (p packets) writeList(lines ...string) error {
	for _, line := range lines {
		fmt.Fprintf(p, "%s\n", line)
	}
	fmt.Fprint(p.out, "0000")
	return p.out.Flush()
}

// Write adds to a file, which writeList ends.
func (p packets) Write(content []byte) (int, error) {
	for chunk := range slices.Chunk(content, maxPacket) {
		fmt.Fprintf(p.out, "%04x", len(chunk)+packetHeader)
		if _, err := p.out.Write(chunk); err != nil {
			return 0, err
		}
	}
	return len(content), nil
}

// copyFile copies the packets of one file, up to its end.
func (p packets) copyFile(to io.Writer) error {
	for {
		size, end, err := p.nextSize()
		if end || err != nil {
			return err
		}
		if _, err := io.CopyN(to, p.in, int64(size)); err != nil {
			return err
		}
	}
}
