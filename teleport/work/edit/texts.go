package edit

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"agentbox/internal/git"
)

// MaxText is the largest file that is compared or merged line by line. A larger file changes as a whole.
const MaxText = 16 << 20

// Texts reads and merges versions of files. Its methods, and those of its Edits, return no errors, so that comparisons
// can be chained. The first failure is stored in Err, which the caller must check before it uses any result.
type Texts struct {
	ctx   context.Context
	repo  git.Repo
	Blobs *git.Blobs
	// Missing holds the ids of blobs that no longer exist. They are treated as binary files.
	Missing map[string]bool
	Err     error
}

// NewTexts returns a Texts for one repository. The caller closes its Blobs.
func NewTexts(ctx context.Context, repo git.Repo, format git.Format) *Texts {
	return &Texts{ctx: ctx, repo: repo, Blobs: git.OpenBlobs(repo, format), Missing: map[string]bool{}}
}

// Fail records err in Err, unless an earlier error is there.
func (t *Texts) Fail(err error) { t.Err = cmp.Or(t.Err, err) }

// read returns false for anything but a text file.
func (t *Texts) read(v git.Version) (content []byte, isText bool) {
	if !v.Regular() || t.Missing[v.ID] || t.Err != nil {
		return nil, false
	}
	content, err := t.Blobs.Read(t.ctx, v.ID, MaxText)
	if err != nil && !errors.Is(err, git.ErrTooLarge) {
		t.Fail(err)
	}
	return content, err == nil && !bytes.Contains(content, []byte{0})
}

// Merge applies the change from ancestor to theirs to ours, as a three-way merge in git does.
func (t *Texts) Merge(ancestor, ours, theirs git.Version) (merged git.Version, clean bool) {
	switch {
	case ours == ancestor:
		return theirs, true
	case theirs == ancestor, theirs == ours:
		return ours, true
	case !ancestor.Regular() || !ours.Regular() || !theirs.Regular():
		return ours, false
	}
	merged = ours
	if theirs.Mode != ancestor.Mode {
		merged.Mode = theirs.Mode
	}
	switch {
	case ours.ID == ancestor.ID:
		merged.ID = theirs.ID
		return merged, true
	case theirs.ID == ancestor.ID, theirs.ID == ours.ID:
		return merged, true
	}
	var contents [3][]byte
	for i, v := range []git.Version{ours, ancestor, theirs} {
		if contents[i], clean = t.read(v); !clean {
			return ours, false
		}
	}
	content, clean, err := git.MergeText(t.ctx, t.repo, contents[0], contents[1], contents[2])
	if !clean {
		t.Fail(err)
		return ours, false
	}
	merged.ID = t.Blobs.Add(content)
	return merged, true
}
