package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func newRepo(t *testing.T) Repo {
	t.Helper()
	dir := t.TempDir()
	repo := Repo{Dir: dir, Environ: []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_INDEX_FILE=/nowhere/index"}}
	if err := repo.Run(t.Context(), "init", "-q"); err != nil {
		t.Fatal(err)
	}
	return repo.WithConfig("user.name", "Test").WithConfig("user.email", "test@example.com")
}

func TestHooksDoNotRun(t *testing.T) {
	repo := newRepo(t)
	if err := os.WriteFile(filepath.Join(repo.Dir, ".git/hooks/pre-commit"), []byte("#!/bin/sh\nexit 1\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := repo.Run(t.Context(), "commit", "--allow-empty", "-m", "first"); err != nil {
		t.Error(err)
	}
}

func TestErrorHasExitCodeAndStderr(t *testing.T) {
	err := newRepo(t).Run(t.Context(), "cat-file", "-p", "nothing")
	if ExitCode(err) != 128 || !strings.Contains(err.Error(), "git cat-file: fatal: Not a valid object name") {
		t.Errorf("got %v", err)
	}
}

func TestErrorNamesAKnownCauseAndNotTheCommand(t *testing.T) {
	repo := newRepo(t)
	if err := os.WriteFile(filepath.Join(repo.Dir, ".git/index.lock"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	err := repo.Run(t.Context(), "read-tree", "--empty")
	if err == nil || !strings.HasPrefix(err.Error(), "another git command has locked the repository: ") {
		t.Errorf("got %v", err)
	}
}

func TestGitReadsBackAnyConfigWeWrite(t *testing.T) {
	repo := newRepo(t)
	awkward := func(extra string) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(`aZ.é "\#;[]=`+extra)), 1, 12, -1)
	}
	rapid.Check(t, func(rt *rapid.T) {
		want := Setting{"remote." + awkward("").Draw(rt, "name") + ".url", awkward("\n\t").Draw(rt, "value")}
		if err := os.WriteFile(filepath.Join(repo.Dir, ".gitconfig"), []byte(Config{want}.String()), 0o644); err != nil {
			rt.Fatal(err)
		}
		if got, err := ReadConfig(t.Context(), repo); err != nil || !slices.Contains(got, want) {
			rt.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestIsRefAgreesWithGit(t *testing.T) {
	repo := newRepo(t)
	parts := rapid.SampledFrom([]string{"a", "é", "/", ".", ".lock", "@", "{", "*", ":", " ", "\\", "~", "-", "\n"})
	rapid.Check(t, func(rt *rapid.T) {
		name := "refs/" + strings.Join(rapid.SliceOfN(parts, 0, 4).Draw(rt, "parts"), "")
		if want, err := repo.Test(t.Context(), "check-ref-format", name); err != nil || IsRef(name) != want {
			rt.Fatalf("%q: git says %v, %v", name, want, err)
		}
	})
}

func TestRemoteURLsAgreeWithGit(t *testing.T) {
	base := Config{{"remote.o.url", "gh:team/app"}, {"url.https://forge.test/.insteadof", "gh:"}}
	for _, extra := range []Config{
		nil,
		{{"url.ssh://mirror.test/.insteadof", "gh:team/"}},
		{{"url.ssh://forge.test/.pushinsteadof", "gh:"}},
		{{"url.ssh://forge.test/.pushinsteadof", "gh:"}, {"remote.o.pushurl", "gh:fork/app"}},
		{{"remote.o.url", "/second"}},
	} {
		repo := newRepo(t)
		config := slices.Concat(base, extra)
		for _, s := range config {
			if err := repo.Run(t.Context(), "config", "--add", s.Key, s.Value); err != nil {
				t.Fatal(err)
			}
		}
		wantFetch, _ := repo.Output(t.Context(), "remote", "get-url", "o")
		wantPush, _ := repo.Output(t.Context(), "remote", "get-url", "--push", "--all", "o")
		if fetch, push := config.RemoteURLs("o"); fetch != wantFetch || strings.Join(push, "\n") != wantPush {
			t.Errorf("%v: got %s %s, want %s %s", extra, fetch, push, wantFetch, wantPush)
		}
	}
}

func TestAServersLinesLoseOnlyTheRemotesQuery(t *testing.T) {
	const link = "remote: https://forge.test/app/merge_requests/new?branch=x\n"
	got := StripMessages(link+"remote: no /app?t=made-up-token/info, made-up-token\nwarning: redirecting to https://cdn.test/app?sig=a\n", "https://forge.test/app?t=made-up-token")
	if got != link+"remote: no /app/info, ***\nwarning: redirecting to https://cdn.test/app\n" {
		t.Errorf("got %s", got)
	}
}

func TestStripCredentials(t *testing.T) {
	for url, want := range map[string]string{
		"https://token@forge.test/a@b":                                         "https://forge.test/a@b",
		"https://me@mail.test:p@w@forge.test":                                  "https://forge.test",
		"ssh://git:password@forge.test/app":                                    "ssh://git@forge.test/app",
		"https://me:p?w@forge.test/app?t=a@b":                                  "https://forge.test/app",
		"https://forge.test/My App?t=a b'.":                                    "https://forge.test/My App",
		"hg::http://forge.test/app#token":                                      "hg::http://forge.test/app",
		"file:///srv/c#/app":                                                   "file:///srv/c#/app",
		"/srv/what?/app":                                                       "/srv/what?/app",
		"at 'https://forge.test/app?t=a'b/': 404 of http://forge.test?t=a'b\n": "at 'https://forge.test/app': 404 of http://forge.test\n",
		"git@forge.test:app":                                                   "git@forge.test:app",
		"hg::http://me:pw@forge.test/app":                                      "hg::http://forge.test/app",
	} {
		if got := StripCredentials(url); got != want {
			t.Errorf("%s: got %s", url, got)
		}
	}
}
