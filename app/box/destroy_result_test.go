package box

import (
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/text"
)

func TestOmissionsAreShownAsText(t *testing.T) {
	want.Equal(t, DescribeOmissions([]repoapi.Omission{
		{Reason: "\x1b[2J", Names: []text.Exact{"a"}},
		{Reason: repoapi.Dependencies, Names: []text.Exact{"dist/", "\x1b[2J\n"}, Count: 5},
	}), []string{`dependency and build folders: dist/, \x1b[2J\n and 3 more`})
}
