package teleport

import (
	"context"
	"maps"
	"slices"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
)

// differences lists the paths whose status in the box differs from the host's.
//
// Git on the host may judge a file by its size and time alone, and wrongly call it changed or unchanged. The box
// always reads the file. So a difference does not count if hashing the file on the host gives the box's result.
func (k *checkout) differences(ctx context.Context, box repoapi.RestoreResult) (_ []string, err error) {
	host := byPath(box.Missing)
	inBox := byPath(box.Unexpected)
	paths := slices.Sorted(maps.Keys(host))
	for name := range inBox {
		if host[name] == "" {
			paths = append(paths, name)
		}
	}
	onlyByEdit := func(name string) bool {
		return host[name].Edited() != inBox[name].Edited() && host[name].WithoutEdit() == inBox[name].WithoutEdit()
	}
	// A file in a queued task's capture may have changed on the host since, so it cannot be hashed again.
	// The box got its exact bytes.
	paths = slices.DeleteFunc(paths, func(name string) bool { return k.storedFiles[name] && onlyByEdit(name) })
	if len(paths) == 0 {
		return nil, nil
	} else if k.storedFiles != nil {
		if k.index, err = git.ReadIndex(ctx, k.Git()); err != nil {
			return nil, err
		}
	}
	var doubtful, ids []string
	for _, e := range k.index {
		if onlyByEdit(e.Path()) && !k.storedFiles[e.Path()] {
			doubtful = append(doubtful, e.Path())
			ids = append(ids, e.ID())
		}
	}
	hashes, err := git.HashFiles(ctx, k.Git(), doubtful)
	if err != nil {
		return nil, err
	}
	agreed := map[string]bool{}
	for i, name := range doubtful {
		agreed[name] = (hashes[i] != ids[i]) == inBox[name].Edited()
	}
	return slices.DeleteFunc(paths, func(name string) bool { return agreed[name] }), nil
}

func byPath(records [][]byte) map[string]git.Change {
	changes := map[string]git.Change{}
	for _, record := range records {
		if c := git.Change(record); c.WellFormed() {
			changes[c.Path()] = c
		} else {
			changes[string(record)] = "? " + c
		}
	}
	return changes
}
