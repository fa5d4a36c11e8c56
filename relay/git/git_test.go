package git

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

func TestParseAddress(t *testing.T) {
	for url, want := range map[string]address{
		"/srv/app.git":                     {"file", "", "", "/srv/app.git"},
		"./odd:name":                       {"file", "", "", "./odd:name"},
		"file:///srv/my%20app.git":         {"file", "", "", "/srv/my app.git"},
		"git@forge.test:team/app.git":      {"ssh", "git@forge.test", "", "team/app.git"},
		"work:app":                         {"ssh", "work", "", "app"},
		"me@[::1]:app":                     {"ssh", "me@::1", "", "app"},
		"ssh://git@forge.test:2222/~/app":  {"ssh", "git@forge.test", "2222", "~/app"},
		"git+ssh://forge.test/srv/app.git": {"ssh", "forge.test", "", "/srv/app.git"},
		"git://forge.test/app":             {"git", "forge.test", "", "/app"},
	} {
		if got, err := parseAddress(url); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", url, got, err, want)
		}
	}
	for _, url := range []string{"ext::sh -c true", "codecommit::eu://app", "ftp://forge.test/app"} {
		if _, err := parseAddress(url); !errors.Is(err, errOtherTransport) {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if _, err := parseAddress("-oProxyCommand=x:app"); err == nil {
		t.Error("a host that is an option was accepted")
	}
}

func TestOnlyTheBoxsBranchNeedsNoApproval(t *testing.T) {
	id := strings.Repeat("a", 40)
	refs := []string{"refs/heads/agentbox/x", "refs/heads/agentbox/x2", "refs/heads/agentbox/X", "refs/heads/main", "refs/tags/agentbox/x", "agentbox/x", "refs/heads/agentbox/*"}
	rapid.Check(t, func(t *rapid.T) {
		repo := store.Repo{Branch: "agentbox/x", Owned: rapid.Bool().Draw(t, "owned")}
		update := guestapi.RefUpdate{
			Ref: rapid.OneOf(rapid.SampledFrom(refs), rapid.String()).Draw(t, "ref"),
			New: rapid.SampledFrom([]string{id, "", "main", "stash", "--mirror", id + "\n"}).Draw(t, "new"),
		}
		options := rapid.SliceOfN(rapid.String(), 0, 1).Draw(t, "options")
		want := repo.Owned && update.Ref == refs[0] && update.New == id && len(options) == 0
		if got := isValidUpdate(update) && isBoxBranch(repo, update, options); got != want {
			t.Fatalf("got %v", got)
		}
	})
}

func TestRemotesOnRecordWithAQuery(t *testing.T) {
	const stored = `{"repos": [{"remotes": [
		{"name": "origin", "url": "https://forge.test/git?repo=a", "pushUrls": ["https://forge.test/git?repo=a"]},
		{"name": "backup", "url": "https://forge.test/git?repo=b", "pushUrls": ["https://forge.test/git?repo=b"]}]}]}`
	var box store.Box
	if err := json.Unmarshal([]byte(stored), &box); err != nil || strings.Contains(strings.Join(box.GitURLs(), " "), "repo=") {
		t.Fatalf("the record has %v, %v", box.GitURLs(), err)
	}
	for _, url := range []string{"https://forge.test/git", "https://forge.test/git?repo=b"} {
		r, _, err := lookUpRemote(box, guestapi.GitRequest{Action: guestapi.GitPush, URL: url, Remote: "backup"})
		if err != nil || r.name != "backup" {
			t.Errorf("%s led to %q, %v", url, r.name, err)
		}
	}
}

func TestParsePushReport(t *testing.T) {
	got := parsePushReport("To /srv/app.git\n*\tabc:refs/heads/new\t[new branch]\n" +
		"!\tabc:refs/heads/main\t[rejected] (non-fast-forward)\n!\tabc:refs/heads/held\t[remote rejected] (hook declined (see above))\nDone\n")
	want := map[string]refStatus{
		"refs/heads/new":  {'*', "[new branch]"},
		"refs/heads/main": {'!', "non-fast forward"},
		"refs/heads/held": {'!', "hook declined (see above)"},
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
