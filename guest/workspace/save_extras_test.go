package workspace

import (
	"fmt"
	"slices"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi/repoapi"
)

func TestSmallFilesAreSavedBeforeLargeOnesAndCaches(t *testing.T) {
	file := func(group, name string, size int64) extra {
		return extra{name: name, group: group, files: []string{name}, size: size}
	}
	extras := []extra{file("huge.log", "huge.log", repoapi.MaxIgnoredBytes), file("notes.log", "notes.log", 1000)}
	for i := range repoapi.MaxIgnoredFiles {
		extras = append(extras, file("cache", fmt.Sprint("cache/", i), 1))
	}
	chosen, left := chooseExtras(extras)
	want.Equal(t, len(chosen), repoapi.MaxIgnoredFiles)
	want.Equal(t, slices.Contains(chosen, "notes.log"), true)
	want.Equal(t, len(left), 2)
	want.Equal(t, left[0].name, "huge.log")
}
