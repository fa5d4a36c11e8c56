package box

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/store"
)

func TestPickBox(t *testing.T) {
	boxes := []store.Box{
		{ID: "aaa111", Name: "fix", Project: "/absent/app"},
		{ID: "aaa222", Name: "docs", Project: "/absent/app"},
		{ID: "bbb111", Name: "aaa2", Project: "/absent/app/inner"},
		{ID: "ccc111", Name: "replaced", Project: "/absent/other", Repos: []store.Repo{{Replaced: true}}},
	}
	for _, test := range []struct{ dir, reference, id, message string }{
		{dir: "/absent/app/src", reference: "2", id: "aaa222"},
		{dir: "/absent/app", reference: "3", message: "there is no box"},
		{dir: "/absent/app", reference: "", message: "several boxes, so name one: fix and docs"},
		{dir: "/absent/app/inner", reference: "", id: "bbb111"},
		{dir: "/absent/other", reference: "", message: "this project has no box"},
		{dir: "/absent", reference: "FIX", id: "aaa111"},
		{dir: "/absent", reference: "aaa1", id: "aaa111"},
		{dir: "/absent", reference: "aaa2", id: "bbb111"},
		{dir: "/absent", reference: "aaa", message: "starts the ids of several boxes"},
		{dir: "/absent", reference: "bb", message: "there is no box"},
	} {
		t.Run(test.dir+" "+test.reference, func(t *testing.T) {
			box, err := pick(boxes, nil, test.dir, test.reference)
			want.Equal(t, box.ID, test.id)
			if test.id == "" {
				want.Says(t, err, test.message)
			}
		})
	}
}

func TestBoxNames(t *testing.T) {
	for _, name := range []string{"fix", "Fix_1.2-a", "1a"} {
		want.OK(t, CheckName(name))
	}
	for _, name := range []string{"", "12", "-a", "a b", "a..b", "a.lock", strings.Repeat("a", maxName+1)} {
		want.Says(t, CheckName(name), "cannot name a box")
	}
	want.Equal(t, defaultName("/home/me/My App!", "0123456789ab"), "my-app-012345")
	want.Equal(t, defaultName("/home/me/_", "0123456789ab"), "box-012345")
}
