package rendered

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// pipedList has a line with the size and the digest of each text that render wrote to a pipe.
const pipedList = link.StateDir + "/rendered-piped"

func sizeAndDigest(content []byte) string {
	return fmt.Sprintf("%d %x", len(content), sha256.Sum256(content))
}

// RecordPiped records text that render wrote to a pipe, so that FindPiped can find the file that `sudo tee` or the like
// saved it in.
func RecordPiped(content string) error {
	if content == "" {
		return nil
	}
	return appendToList(pipedList, []byte(sizeAndDigest([]byte(content))+"\n"))
}

// FindPiped finds the files that hold exactly a text that render wrote to a pipe.
func FindPiped(ctx context.Context) ([]string, error) {
	list, err := ondisk.ReadOptional(pipedList)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	wanted := strings.Split(string(list), "\n")
	sizes := map[string]bool{}
	for _, line := range wanted {
		size, _, _ := strings.Cut(line, " ")
		sizes[size] = true
	}
	var found []string
	visit := func(path string, entry fs.DirEntry, err error) error {
		// A file that the box's user cannot read cannot be compared.
		if err == nil && entry.Type().IsRegular() {
			info, err := entry.Info()
			if err == nil && sizes[fmt.Sprint(info.Size())] {
				content, err := os.ReadFile(path)
				if err == nil && slices.Contains(wanted, sizeAndDigest(content)) {
					found = append(found, path)
				}
			}
		}
		return ctx.Err()
	}
	for _, root := range []string{link.Workspace, link.Home, "/etc", "/opt", "/srv", "/var", "/usr/local/etc"} {
		err = errors.Join(err, filepath.WalkDir(root, visit))
	}
	return found, err
}
