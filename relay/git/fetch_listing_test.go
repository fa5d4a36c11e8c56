package git

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRefListingReadsOnlyTheRemotesOwnList(t *testing.T) {
	id := strings.Repeat("a", 40)
	list := func(lines ...string) (framed string) {
		for _, line := range lines {
			framed += fmt.Sprintf("%04x%s\n", len(line)+5, line)
		}
		return framed + "0000"
	}
	greeting := "\n" + list("version 2", "ls-refs")
	main := id + " refs/heads/main"
	cases := []struct{ name, request, response, found string }{
		{name: "version 0", response: "\n" + list(main+"\x00thin-pack", id+" refs/tags/v1", id+" refs/tags/v1^{}") + list(id+" refs/heads/later"), found: "refs/heads/main refs/tags/v1"},
		{name: "version 2", request: list("command=ls-refs"), response: greeting + list(id+" HEAD symref-target:refs/heads/x", main), found: "refs/heads/main"},
		{name: "an echo", request: list("command=object-info", "oid "+main), response: greeting + list(main)},
		{name: "an unreadable request", request: "junk", response: greeting + list(main)},
		{name: "an error", response: "\n" + list("ERR "+main)},
		{name: "a raw pack", response: "\nPACK" + list(main)},
	}
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 200).Draw(t, "size of a write")
		for _, c := range cases {
			found := ""
			listing := newRefListing(func(refs map[string]string) {
				found += strings.Join(slices.Sorted(maps.Keys(refs)), " ")
			})
			for chunk := range slices.Chunk([]byte(c.request), size) {
				_, _ = listing.requests.Write(chunk)
			}
			for chunk := range slices.Chunk([]byte(c.response), size) {
				_, _ = listing.responses.Write(chunk)
			}
			if found != c.found {
				t.Fatalf("%s: found %q, want %q", c.name, found, c.found)
			}
		}
	})
}
