package filter

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// A box may pull a commit that assigns a filter to more files before the host has that commit. The host does not smudge
// those files, so the box gets their blobs unchanged. The host lists them, because cleaning one would encrypt it twice.
const (
	unsmudgedList = "unsmudged"
	// maxUnsmudgedList holds 100,000 digests.
	maxUnsmudgedList = 100_000 * (2*sha256.Size + 1)
)

var errNotSelected = errors.New("the host's attributes do not assign this file to the git filter")

func (j *job) unsmudgedFile() string { return filepath.Join(filepath.Dir(j.dir), unsmudgedList) }

// digest returns the list's line for the file: a hash of its path and content.
func (j *job) digest() ([]byte, error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", j.Repo, j.Path)
	_, err := ondisk.CopyTo(hash, j.original())
	return fmt.Appendf(nil, "%x\n", hash.Sum(nil)), err
}

// passesUnchanged reports whether the file skips the filter: it is a blob that the host does not smudge, or one that the
// host did not smudge earlier and is now asked to clean. refusal is the error of findFilter.
func (j *job) passesUnchanged(refusal error) (bool, error) {
	list, err := ondisk.ReadOptional(j.unsmudgedFile())
	if err != nil {
		return false, err
	}
	skipsSmudge := j.Direction == git.Smudge && errors.Is(refusal, errNotSelected)
	mayBeListed := j.Direction == git.Clean && list != nil
	if !skipsSmudge && !mayBeListed {
		return false, nil
	}
	digest, err := j.digest()
	if err != nil {
		return false, err
	}
	if mayBeListed {
		return bytes.Contains(list, digest), nil
	}
	if len(list) >= maxUnsmudgedList {
		return false, nil
	}
	fmt.Fprintf(j.messages, "agentbox: %s stays as it is committed, because %v %s. "+
		"Once the user has this .gitattributes too, remove the file and check it out again.\n", j.Path, errNotSelected, j.Filter)
	return true, ondisk.Append(j.unsmudgedFile(), digest)
}
