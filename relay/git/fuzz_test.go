package git

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

var fuzzedBox = store.Box{Repos: []store.Repo{{
	Path:       ".",
	Remotes:    []store.Remote{{Name: "origin", URL: "https://forge.test/app.git", PushURLs: []string{"git@forge.test:app.git"}}},
	Submodules: []store.Remote{{Name: "lib", URL: "/srv/lib.git"}},
}}}

func FuzzReadableURL(f *testing.F) {
	for _, seed := range []string{
		"https://forge.test/team/lib.git", "git@other.test:team/lib", "ssh://me@other.test:2222/~/lib", "alias:/srv/lib",
		"/etc", "file:///etc", "ext::sh -c true", "-oProxyCommand=x:lib", "ssh://-o/lib", "host:-lib", "git://forge.test/lib",
		"https://forge.test@other.test/lib", "https://forge.test.other.test/lib", "https://forge.test/../lib", "https://forge.test/lib\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, asked string) {
		if checkReadable(fuzzedBox, asked) != nil {
			return
		}
		if git.IsPath(asked) || strings.ContainsAny(asked, " \t\r\n'\"`$;\\%?#") {
			t.Fatalf("%q was accepted", asked)
		}
		if guestapi.IsHTTP(asked) {
			if u, err := url.Parse(asked); err != nil || u.Scheme != "https" || u.Host != "forge.test" || u.User != nil {
				t.Fatalf("%q leads to %v, %v", asked, u, err)
			}
		} else if a, err := parseAddress(asked); err != nil || a.scheme != "ssh" || strings.Contains(a.host, "@-") {
			t.Fatalf("%q leads to %+v, %v", asked, a, err)
		}
	})
}

func FuzzGitRequest(f *testing.F) {
	id := strings.Repeat("a", 40)
	f.Add(`{"action": "push", "url": "git@forge.test:app.git", "updates": [{"ref": "refs/heads/x", "new": "` + id + `", "lease": "` + id + `"}]}`)
	f.Add(`{"action": "push", "url": "/srv/lib.git", "updates": [{"ref": "refs/heads/*", "new": "--mirror"}]}`)
	f.Add(`{"action": "fetch", "url": "git@other.test:lib", "gitDir": "/workspace/.git"}`)
	f.Add(`{"action": "lfs", "url": "/srv/lib.git", "file": {"id": "` + id + id[:24] + `", "size": 1}}`)
	f.Add(`{"action": "lfs", "url": "git@other.test:lib", "file": {"id": "../../config", "size": -1}}`)
	f.Fuzz(func(t *testing.T, body string) {
		var request guestapi.GitRequest
		if json.Unmarshal([]byte(body), &request) != nil {
			return
		}
		if r, _, err := lookUpRemote(fuzzedBox, request); err == nil {
			recorded := slices.ContainsFunc(fuzzedBox.GitURLs(), func(url string) bool {
				return withoutSuffix(url) == withoutSuffix(strings.TrimPrefix(request.URL, "file://"))
			})
			if !recorded && (r.access != unapprovedRead || request.Action == guestapi.GitLFS) || isWrite(request.Action) && r.access != projectRemote {
				t.Fatalf("%+v is served as %+v", request, r)
			}
		}
		if checkPush(request) == nil {
			for _, update := range request.Updates {
				if all := update.Ref + update.New + update.Lease; !strings.HasPrefix(update.Ref, "refs/") || strings.ContainsAny(all, ":* \n\x00") {
					t.Fatalf("%+v was accepted", update)
				}
			}
		}
		if id := request.File.ID; checkLargeFile(request.File) == nil && (filepath.Base(id) != id || strings.ContainsAny(id, ".\n")) {
			t.Fatalf("%q was accepted", id)
		}
	})
}

// No field of a push that passes checkPush can be read as an option or as another refspec.
func FuzzPushRequest(f *testing.F) {
	f.Add([]byte(`{"updates": [{"ref": "refs/heads/a", "new": "` + strings.Repeat("a", 40) + `", "lease": "` + strings.Repeat("0", 40) + `"}]}`))
	f.Add([]byte(`{"updates": [{"ref": "refs/heads/*", "new": "--all"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var request guestapi.GitRequest
		if json.Unmarshal(data, &request) != nil || checkPush(request) != nil {
			return
		}
		for _, u := range request.Updates {
			if !strings.HasPrefix(u.Ref, "refs/") || strings.ContainsAny(u.Ref, ":* \n\x00") || strings.Trim(u.New+u.Lease, "0123456789abcdef") != "" {
				t.Errorf("%+v passed", u)
			}
		}
	})
}
