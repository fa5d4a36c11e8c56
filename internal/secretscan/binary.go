package secretscan

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"agentbox/internal/text"
)

const (
	maxUnpackedBytes = 32 << 20
	maxArchiveDepth  = 3
	// minStringLength is the shortest run of printable bytes that is scanned in a binary file.
	minStringLength = 12

	zipMagic  = "PK\x03\x04"
	gzipMagic = "\x1f\x8b\x08"
)

// otherArchiveMagic starts xz, zstd, 7z and RAR files. bzip2 is in isOtherArchive.
var otherArchiveMagic = []string{"\xfd7zXZ\x00", "\x28\xb5\x2f\xfd", "7z\xbc\xaf\x27\x1c", "Rar!\x1a\x07"}

var errOtherArchive = errors.New("only zip and gzip archives can be unpacked")

func startsWith(content []byte, magic string) bool { return bytes.HasPrefix(content, []byte(magic)) }

func isOtherArchive(content []byte) bool {
	isBzip2 := len(content) > 4 && startsWith(content, "BZh") && startsWith(content[4:], "1AY&SY")
	return isBzip2 || slices.ContainsFunc(otherArchiveMagic, func(magic string) bool { return startsWith(content, magic) })
}

func isBinary(content []byte) bool {
	return bytes.IndexByte(content, 0) >= 0 || startsWith(content, gzipMagic) || isOtherArchive(content)
}

// extractText returns the text in a binary file, and in the files of an archive.
func extractText(content []byte) ([]byte, error) {
	e := extractor{remaining: maxUnpackedBytes}
	err := e.add(content, 0)
	return e.text.Bytes(), err
}

type extractor struct {
	text bytes.Buffer
	// remaining is how many more bytes may be unpacked.
	remaining int64
}

func (e *extractor) add(content []byte, depth int) error {
	switch {
	case depth > maxArchiveDepth:
		return fmt.Errorf("its archives are nested more than %d deep", maxArchiveDepth)
	case isOtherArchive(content):
		return errOtherArchive
	case startsWith(content, gzipMagic):
		unpacked, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return err
		}
		return e.addUnpacked(unpacked, depth)
	case startsWith(content, zipMagic):
		e.addStrings(content)
		return e.addZip(content, depth)
	case isBinary(content):
		e.addStrings(content)
		e.addWideStrings(content)
	default:
		e.text.Write(content)
		e.text.WriteByte('\n')
	}
	return nil
}

func (e *extractor) addZip(content []byte, depth int) error {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		unpacked, err := file.Open()
		if err != nil {
			return err
		}
		if err := e.addUnpacked(unpacked, depth); err != nil {
			return err
		}
	}
	return nil
}

func (e *extractor) addUnpacked(unpacked io.ReadCloser, depth int) error {
	defer unpacked.Close()
	content, err := io.ReadAll(io.LimitReader(unpacked, e.remaining+1))
	if err != nil {
		return err
	}
	e.remaining -= int64(len(content))
	if e.remaining < 0 {
		return fmt.Errorf("it unpacks to more than %s", text.Bytes(maxUnpackedBytes))
	}
	return e.add(content, depth+1)
}

func isPrintable(c byte) bool { return ' ' <= c && c <= '~' || c == '\t' || c == '\n' || c == '\r' }

// addStrings adds each long run of printable bytes as a line.
func (e *extractor) addStrings(content []byte) {
	start := 0
	for i := 0; i <= len(content); i++ {
		if i < len(content) && isPrintable(content[i]) {
			continue
		}
		if i-start >= minStringLength {
			e.text.Write(content[start:i])
			e.text.WriteByte('\n')
		}
		start = i + 1
	}
}

// addWideStrings does the same for UTF-16 and UTF-32 of either byte order, where each such byte is next to a zero.
func (e *extractor) addWideStrings(content []byte) {
	var narrow []byte
	for i, c := range content {
		nextToZero := i > 0 && content[i-1] == 0 || i+1 < len(content) && content[i+1] == 0
		if c != 0 && nextToZero {
			narrow = append(narrow, c)
		} else if c != 0 {
			narrow = append(narrow, 0)
		}
	}
	e.addStrings(narrow)
}
