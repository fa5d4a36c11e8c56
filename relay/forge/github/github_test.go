package github

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/internal/guestapi"
	"agentbox/internal/store"
)

var ourRepo = ghRepo{"github.com", "me", "app"}

// rebuilt is what the host's gh would be given for a box on the branch "work".
func rebuilt(args []string) ([]string, error) {
	call, err := guestapi.ParseGH(args)
	if err != nil {
		return nil, err
	}
	err = (&ghClient{originRepo: ourRepo, target: ourRepo}).confine(&call, "work")
	return call.Args(), err
}

func TestGHArgumentsAreRebuilt(t *testing.T) {
	for line, want := range map[string]string{
		"pr view":                    "pr view R -- work",
		"pr view -c #7":              "pr view --comments=true R -- 7",
		"pr -R me/app view -- fix/x": "pr view R -- fix/x",
		"pr diff https://github.com/Me/App/pull/7/files":    "pr diff R -- 7",
		"run view https://github.com/me/app/actions/runs/9": "run view R -- 9",
		"pr create -dtone -b=two --base main":               "pr create --base=main --body=two --draft=true --head=work R --title=one",
		"pr create --title --web -Hother":                   "pr create --head=other R --title=--web",
		"pr ls -la -lb -L5 --search=is:draft":               "pr list --label=a --label=b --limit=5 R --search=is:draft",
		"pr merge 3 -s --merge=false":                       "pr merge --merge=false R --squash=true -- 3",
	} {
		got, err := rebuilt(strings.Fields(line))
		want = strings.Replace(want, "R", "--repo=github.com/me/app", 1)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("gh %s became %q, %v; want %s", line, got, err, want)
		}
	}
}

func TestGHRefusals(t *testing.T) {
	for want, lines := range map[string][]string{
		"gh run view": {"auth token", "api user", "pr checkout 1", "pr", "repo delete"},
		"not available": {
			"pr view -w", "pr view -cw", "pr view -t{{.}}", "pr comment -e", "pr comment --edit-last", "pr create --recover=f",
			"pr create -T f", "pr merge -sd", "pr merge --admin", "pr merge --auto", "pr create --project=p", "pr view --js=url",
		},
		"never the host's": {"pr comment -Ff", "pr create --body-file=f", "pr create -df", "pr view --json=url -qenv"},
		"is not in": {
			"pr view https://github.com/me/other/pull/1", "pr view https://github.com.example/me/app/pull/1",
			"pr view -- --web", "pr view them:work", "issue view work", "run view ../../other",
		},
		"takes": {
			"pr list -Srepo:a/b", "issue list -S-ORG:a", `pr list -S"open`, `pr list -Sre"po":a/b`, "pr list -S)OR(", "pr list -Auser:a",
			"run view -j../1", "run list -w../x.yml", "pr create -Hthem:work", "pr create -t\x00", "pr create -t" + strings.Repeat("x", 5000),
		},
		"too many": {"pr view 1 2", "pr list 1", "pr create x"},
	} {
		for _, line := range lines {
			if got, err := rebuilt(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("gh %.80s became %.80q, %v; want a refusal with %q", line, got, err, want)
			}
		}
	}
}

var (
	rebuiltFlag = regexp.MustCompile(`^--([a-z-]+)=`)
	harmful     = strings.Fields("body-file jq template web editor edit-last recover fill admin auto delete-branch project")
)

// checkRebuilt checks what must be true of any command line that is accepted.
func checkRebuilt(t rapid.TB, args []string) {
	got, err := rebuilt(args)
	if err != nil {
		return
	}
	flags := got[2:]
	if n := len(flags); n > 1 && flags[n-2] == "--" {
		if selector := flags[n-1]; strings.Contains(selector, ":") || selector[0] == '-' {
			t.Fatalf("%q selects %q", args, selector)
		}
		flags = flags[:n-2]
	}
	var repos []string
	for _, flag := range flags {
		if name := rebuiltFlag.FindStringSubmatch(flag); name == nil || slices.Contains(harmful, name[1]) {
			t.Fatalf("%q let %q through", args, flag)
		} else if name[1] == "repo" {
			repos = append(repos, flag)
		}
	}
	if !slices.Equal(repos, []string{"--repo=github.com/me/app"}) {
		t.Fatalf("%q works on %q", args, repos)
	}
	// confine adds up to three arguments, which may exceed the limit on their number.
	if again, err := rebuilt(got); len(got) <= 100 && (err != nil || !slices.Equal(again, got)) {
		t.Fatalf("%q is read back as %q, %v", got, again, err)
	}
}

func TestGHLetsNothingHarmfulThrough(t *testing.T) {
	commands := []string{"pr create", "pr view", "pr list", "pr comment", "pr merge", "issue view", "run view"}
	piece := rapid.OneOf(
		rapid.StringMatching(`-[bcdstRFqw]{1,2}(=?[a-z1]{1,2})?`),
		rapid.StringMatching(`--(repo|body|title|json|body-file|jq|web|admin)(=[a-z/-]{0,4})?`),
		rapid.SampledFrom([]string{"--", "7", "fix", "a:b", "https://github.com/me/app/pull/1", "https://github.com/a/b/pull/1"}),
	)
	rapid.Check(t, func(t *rapid.T) {
		for _, command := range commands {
			checkRebuilt(t, append(strings.Fields(command), rapid.SliceOfN(piece, 0, 3).Draw(t, command)...))
		}
	})
}

func TestGHSpellingsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := rapid.StringMatching(`[^\x00=][^\x00]{0,20}`).Draw(t, "title")
		want := []string{"pr", "create", "--draft=true", "--head=work", "--repo=github.com/me/app", "--title=" + title}
		for _, spelling := range [][]string{
			{"--draft", "--title", title}, {"--title=" + title, "-d", "--"}, {"-dt", title}, {"-dt" + title}, {"-d=true", "-t=" + title},
		} {
			if got, err := rebuilt(append([]string{"pr", "create"}, spelling...)); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q became %q, %v", spelling, got, err)
			}
		}
	})
}

func FuzzGHArguments(f *testing.F) {
	for _, seed := range []string{"pr create -dtx --body=y", "pr -Ra/b view -- #1", "issue list -Sis:open", "run view https://github.com/me/app/actions/runs/1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) { checkRebuilt(t, strings.Split(line, " ")) })
}

// clientWith returns a client whose PATH has only one program, a shell script.
func clientWith(t *testing.T, program, script string, env ...string) *ghClient {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return &ghClient{env: append(env, "PATH="+dir, "HOME="+dir), target: ourRepo}
}

func TestGHRepositoryOfARemote(t *testing.T) {
	c := clientWith(t, "ssh", `echo user git; echo hostname ssh.github.com`)
	for address, want := range map[string]ghRepo{
		"https://github.com/me/app.git": ourRepo, "git@github.com:me/app": ourRepo, "ssh://git@alias:443/me/app.git/": ourRepo,
		"https://ghe.example/me/.dot": {"ghe.example", "me", ".dot"},
		"/srv/me/app":                 {}, "file:///me/app": {}, "https://example.com/a/b/c": {}, "https://github.com/me/..": {},
	} {
		if got, err := c.locate(t.Context(), store.Remote{URL: address}); got != want || (err == nil) != (want != ghRepo{}) {
			t.Errorf("%s is %v, %v; want %v", address, got, err, want)
		}
	}
}

func TestGHTokensGoOnlyToTheUsersHosts(t *testing.T) {
	env := []string{"GH_HOST=ghe.example", "GH_ENTERPRISE_TOKEN=made-up", "GH_DEBUG=api"}
	for host, want := range map[string]string{"ghe.example": "made-up", "stranger.example": ""} {
		if getenv := ghEnvironment(env, host).Get; getenv("GH_ENTERPRISE_TOKEN") != want || getenv("GH_DEBUG") != "" {
			t.Errorf("%s gets %q", host, ghEnvironment(env, host))
		}
	}
}

func TestGHFailuresAreExplained(t *testing.T) {
	run := func(c *ghClient) error {
		return c.execute(context.Background(), []string{"gh"}, "", io.Discard, io.Discard, 1000)
	}
	if err := run(clientWith(t, "gh", "while :; do echo more; done")); !errors.Is(err, errTooMuchOutput) {
		t.Errorf("endless output: %v", err)
	}
	if err := run(clientWith(t, "gh", "exit 8")); ghExitCode(err) != 8 {
		t.Errorf("exit code 8: %v", err)
	}
	if err := run(clientWith(t, "other", "")); err == nil || !strings.Contains(err.Error(), "gh is not installed on the host") {
		t.Errorf("no gh: %v", err)
	}
}
