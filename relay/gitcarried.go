package relay

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
)

// maxLFSPointer is the size from which git-lfs no longer reads a blob as a pointer.
const maxLFSPointer = 1024

var pointedAt = regexp.MustCompile(`sha256:([0-9a-f]{64})`)

// carriedFiles recognises what the user has had copied into a box, by the host's own records.
type carriedFiles struct {
	// paths are absolute in the box.
	paths map[string]bool
	// byDigest maps the SHA-256 of a file's content to its path.
	byDigest map[string]string
	sizes    map[int64]bool
	// anySize is set if a record has a digest without a size, as those of earlier releases do.
	anySize bool
}

func readCarriedFiles(state store.Store, box store.Box) (carriedFiles, error) {
	files, err := state.CarriedFiles(box.ID)
	carried := carriedFiles{paths: map[string]bool{}, byDigest: map[string]string{}, sizes: map[int64]bool{}}
	for _, file := range files {
		carried.paths[file.Path] = true
		carried.byDigest[file.SHA256] = file.Path
		carried.sizes[file.Size] = true
	}
	for name, digest := range box.Carried {
		name = path.Join(link.Workspace, name)
		carried.paths[name] = true
		if carried.byDigest[digest] == "" {
			carried.byDigest[digest] = name
			carried.anySize = true
		}
	}
	return carried, err
}

// copiesAmong maps those of objects that have a carried file's content, or are an LFS pointer to it, to that file's path.
func (c carriedFiles) copiesAmong(ctx context.Context, repo git.Repo, objects map[string][]string) (map[string]string, error) {
	if len(c.byDigest) == 0 {
		return nil, nil
	}
	found, err := git.LookupObjects(ctx, repo, slices.Collect(maps.Keys(objects))...)
	if err != nil {
		return nil, err
	}
	var candidates []string
	for _, object := range found {
		// An empty file gives nothing away.
		if object.Size > 0 && (c.anySize || c.sizes[object.Size] || object.Size < maxLFSPointer) {
			candidates = append(candidates, object.ID)
		}
	}
	if len(candidates) == 0 {
		return nil, nil
	}
	copies := map[string]string{}
	cmd := repo.Command(ctx, "cat-file", "--buffer", "--batch=%(objectsize)")
	cmd.Stdin = git.Join(candidates, '\n')
	return copies, readOutput(cmd, func(output *bufio.Reader) error {
		for _, id := range candidates {
			digests, err := readDigests(output)
			if err != nil {
				return fmt.Errorf("read the object %s: %w", id, err)
			}
			for _, digest := range digests {
				if original := c.byDigest[digest]; original != "" {
					copies[id] = original
				}
			}
		}
		return nil
	})
}

// readDigests reads one object of `cat-file --batch`. It returns the SHA-256 of its content, and any that it points at.
func readDigests(output *bufio.Reader) ([]string, error) {
	var size int64
	if _, err := fmt.Fscanln(output, &size); err != nil {
		return nil, err
	}
	hash := sha256.New()
	var pointer bytes.Buffer
	var to io.Writer = hash
	if size < maxLFSPointer {
		to = io.MultiWriter(hash, &pointer)
	}
	if _, err := io.CopyN(to, output, size); err != nil {
		return nil, err
	}
	digests := []string{hex.EncodeToString(hash.Sum(nil))}
	for _, match := range pointedAt.FindAllSubmatch(pointer.Bytes(), -1) {
		digests = append(digests, string(match[1]))
	}
	// A newline follows the content.
	_, err := output.Discard(1)
	return digests, err
}
