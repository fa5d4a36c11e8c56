package git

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
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// lfsObjectID is looser than git.FindLFSPointers on purpose, so that an oddly written pointer is found too.
var lfsObjectID = text.LazyRegexp(`sha256:([0-9a-f]{64})`)

// carriedFiles identifies the files that the user has carried into a box, from the host's records.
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
	files, err := state.Documents.CarriedFiles(box.ID)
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

// findCopies returns the objects that have a carried file's content or are an LFS pointer to it, each with that file's path.
func (c carriedFiles) findCopies(ctx context.Context, repo git.Repo, objects map[string][]string) (map[string]string, error) {
	if len(c.byDigest) == 0 {
		return nil, nil
	}
	found, err := git.LookupObjects(ctx, repo, slices.Collect(maps.Keys(objects))...)
	if err != nil {
		return nil, err
	}
	var candidates []string
	for _, object := range found {
		// An empty file holds no secret.
		if object.Size > 0 && (c.anySize || c.sizes[object.Size] || object.Size < git.MaxLFSPointer) {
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

// readDigests reads one object of `cat-file --batch`. It returns the SHA-256 of its content, and any LFS ids in it.
func readDigests(output *bufio.Reader) ([]string, error) {
	var size int64
	if _, err := fmt.Fscanln(output, &size); err != nil {
		return nil, err
	}
	hash := sha256.New()
	var pointer bytes.Buffer
	var to io.Writer = hash
	if size < git.MaxLFSPointer {
		to = io.MultiWriter(hash, &pointer)
	}
	if _, err := io.CopyN(to, output, size); err != nil {
		return nil, err
	}
	digests := []string{hex.EncodeToString(hash.Sum(nil))}
	for _, match := range lfsObjectID().FindAllSubmatch(pointer.Bytes(), -1) {
		digests = append(digests, string(match[1]))
	}
	// A newline follows the content.
	_, err := output.Discard(1)
	return digests, err
}
