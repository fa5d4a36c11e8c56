package workspace

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"os"

	"golang.org/x/sys/unix"

	"agentbox/internal/git"
)

// statData is the ten numbers from a file's stat that an index entry stores. While they match, git does not read the
// file.
type statData [40]byte

// statDataOf also returns the file's raw type and permissions. Both results are zero if the file does not exist.
func statDataOf(file string) (s statData, mode uint32) {
	var stat unix.Stat_t
	if unix.Lstat(file, &stat) != nil {
		return s, 0
	}
	mode = uint32(stat.Mode) //nolint:unconvert // It is shorter on macOS.
	for i, n := range [...]uint32{
		uint32(stat.Ctim.Sec), uint32(stat.Ctim.Nsec), uint32(stat.Mtim.Sec), uint32(stat.Mtim.Nsec),
		uint32(stat.Dev), uint32(stat.Ino), mode, stat.Uid, stat.Gid, uint32(stat.Size),
	} {
		binary.BigEndian.PutUint32(s[4*i:], n)
	}
	return s, mode
}

// writeStatData writes stat data into a new index, for files that are known to match their blobs. Git has no command
// that does so without reading each file. The layout is version 2 in gitformat-index(5).
func writeStatData(file string, stats map[string]statData, checksum hash.Hash) error {
	const (
		headerSize = 12
		modeAt     = 24
		afterMode  = 28
		flagsSize  = 2
	)
	index, err := os.ReadFile(file)
	if err != nil || !bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x02")) {
		return err // With another index version, git just reads the files.
	}
	entry := index[headerSize:]
	nameAt := len(statData{}) + checksum.Size() + flagsSize
	for range binary.BigEndian.Uint32(index[8:]) {
		name, _, _ := bytes.Cut(entry[nameAt:], []byte{0})
		if s, known := stats[string(name)]; known {
			copy(entry, s[:modeAt])
			copy(entry[afterMode:], s[afterMode:])
		}
		entry = entry[(nameAt+len(name)+8)&^7:]
	}
	content := index[:len(index)-checksum.Size()]
	checksum.Write(content)
	// Overwrite without truncating, which would make ext4 flush the file to disk at once.
	out, err := os.OpenFile(file, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = out.Write(checksum.Sum(content))
	return errors.Join(err, out.Close())
}

// statHash hashes the stat data of the entries' files. It changes if any of them is written, replaced or deleted,
// since a program cannot reset a file's ctime.
func statHash(dir string, entries []string) string {
	sum := sha256.New()
	for _, info := range entries {
		if e := (git.Entry{Info: info}); e.Mode() != git.ModeGitlink {
			s, _ := statDataOf(dir + "/" + e.Path())
			sum.Write(s[:])
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
