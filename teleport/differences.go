package teleport

import (
	"context"
	"maps"
	"slices"
)

// differences lists the paths whose status in the box is wrong.
//
// Git on the host may judge a file by its size and time alone, and so call it changed when its
// content is not, or the reverse. The box has to read it. Where reading it on the host gives the
// box's verdict, the two agree.
func (k *checkout) differences(ctx context.Context, box restored) (_ []string, err error) {
	host, there := byPath(box.Missing), byPath(box.Unexpected)
	paths := slices.Sorted(maps.Keys(host))
	for name := range there {
		if host[name] == "" {
			paths = append(paths, name)
		}
	}
	onlyByEdit := func(name string) bool {
		a, b := host[name], there[name]
		return a+b != "" && a.edited() != b.edited() && a.withoutEdit() == b.withoutEdit()
	}
	// The host's copy of a frozen file may have changed since, but the box has the very bytes.
	paths = slices.DeleteFunc(paths, func(name string) bool { return k.frozen[name] && onlyByEdit(name) })
	if len(paths) == 0 {
		return nil, nil
	} else if k.frozen != nil {
		if k.index, err = readIndex(ctx, k.Git()); err != nil {
			return nil, err
		}
	}
	var doubtful, ids []string
	for _, e := range k.index {
		if onlyByEdit(e.path()) && !k.frozen[e.path()] {
			doubtful, ids = append(doubtful, e.path()), append(ids, e.id())
		}
	}
	hashes, err := hashFiles(ctx, k.Git(), doubtful)
	if err != nil {
		return nil, err
	}
	agreed := map[string]bool{}
	for i, name := range doubtful {
		agreed[name] = (hashes[i] != ids[i]) == there[name].edited()
	}
	return slices.DeleteFunc(paths, func(name string) bool { return agreed[name] }), nil
}

func byPath(records [][]byte) map[string]change {
	changes := map[string]change{}
	for _, record := range records {
		if c := change(record); c.wellFormed() {
			changes[c.path()] = c
		} else {
			changes[string(record)] = "? " + c
		}
	}
	return changes
}
