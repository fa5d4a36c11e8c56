package relay

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// A box may pull a commit that puts more files behind a filter before the host has. The host does not smudge those,
// so the box gets their blobs. This file remembers which, since cleaning one would encrypt it twice.
const (
	unsmudgedList = "unsmudged"
	// maxUnsmudgedList holds 100,000 digests.
	maxUnsmudgedList = 100_000 * (2*sha256.Size + 1)
)

var errNotSelected = errors.New("the host's attributes do not give this file to the git filter")

func (j *filterJob) unsmudgedFile() string { return filepath.Join(filepath.Dir(j.dir), unsmudgedList) }

// digest is a line that stands for the file's place and content.
func (j *filterJob) digest() ([]byte, error) {
	file, err := os.Open(j.original())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q\n", j.Repo, j.Path)
	_, err = io.Copy(hash, file)
	return fmt.Appendf(nil, "%x\n", hash.Sum(nil)), err
}

// staysAsItIs reports whether the file is a blob that the host does not smudge, or did not. Refusal is why the filter may not run, if so.
func (j *filterJob) staysAsItIs(refusal error) (bool, error) {
	skipsSmudge := j.Direction == git.Smudge && errors.Is(refusal, errNotSelected)
	list, err := ondisk.ReadOptional(j.unsmudgedFile())
	if err != nil || !skipsSmudge && (list == nil || j.Direction != git.Clean) {
		return false, err
	}
	digest, err := j.digest()
	if err != nil || !skipsSmudge {
		return err == nil && bytes.Contains(list, digest), err
	}
	if len(list) >= maxUnsmudgedList {
		return false, nil
	}
	fmt.Fprintf(j.messages, "agentbox: %s stays as it is committed, because %v %s. Once the user has this .gitattributes too, remove the file and check it out again.\n", j.Path, errNotSelected, j.Filter)
	file, err := os.OpenFile(j.unsmudgedFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return false, err
	}
	_, err = file.Write(digest)
	return true, errors.Join(err, file.Close())
}
