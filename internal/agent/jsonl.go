package agent

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"agentbox/internal/text"
)

const (
	transcriptBuffer = 256 << 10
	// maxLine bounds one record, which is held in memory and may come from a box.
	maxLine = 128 << 20
)

// copyLines copies a JSONL file that may be growing, as it is now and without an incomplete last line.
// edit gets each line with its newline, valid only during the call, and returns what to write in its
// place; nil copies byte for byte. target must not exist. It is private, and is removed on failure.
func copyLines(source, target string, edit func(line []byte) []byte) error {
	file, whole, err := openLines(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return createPrivate(target, func(w io.Writer) error {
		if edit == nil {
			_, err := io.Copy(w, io.LimitReader(file, whole))
			return err
		}
		buffered := bufio.NewWriterSize(w, transcriptBuffer)
		// A bufio.Writer keeps its first error, for Flush to return.
		err := eachLine(io.LimitReader(file, whole), func(line []byte) bool {
			_, err := buffered.Write(edit(line))
			return err == nil
		})
		return errors.Join(err, buffered.Flush())
	})
}

// openLines opens a file, and says how many of its bytes are whole lines.
func openLines(name string) (file *os.File, whole int64, err error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a file", name)
	}
	if file, err = os.Open(name); err != nil {
		return nil, 0, err
	}
	block := make([]byte, 4<<10)
	for end := info.Size(); end > 0; {
		start := max(0, end-int64(len(block)))
		n, err := file.ReadAt(block[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, errors.Join(err, file.Close())
		}
		if i := bytes.LastIndexByte(block[:n], '\n'); i >= 0 {
			return file, start + int64(i) + 1, nil
		}
		end = start
	}
	return file, 0, nil
}

// eachLine visits whole lines until visit returns false. It holds one line at a time.
func eachLine(r io.Reader, visit func(line []byte) bool) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(scanWholeLines)
	for lines.Scan() {
		if !visit(lines.Bytes()) {
			return nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a record of the conversation is over %s", text.Bytes(maxLine))
	}
	return lines.Err()
}

// scanWholeLines is a bufio.SplitFunc that keeps each newline, and drops a last line that has none.
func scanWholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	return 0, nil, nil
}

// createPrivate makes a new file and its folders, for the user alone. It leaves no half-written file.
func createPrivate(target string, fill func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(target))
	}
	return nil
}
