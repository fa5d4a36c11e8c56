package git

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentbox/e2e/rig/want"
	"agentbox/internal/git"
	"agentbox/internal/store"
)

func TestCIDefinitionsAreRecognised(t *testing.T) {
	definitions := strings.Fields(`.github/workflows/ci.yml .github/actions/x/run.sh .github .github/workflows tools/build/action.yaml
		.gitlab-ci.yml sub/deploy.gitlab-ci.yml .gitlab/ci/test.yml .gitlab/deploy.yaml ci/jobs.yml .gitea/workflows/a.yml .forgejo/workflows/a.yml
		bitbucket-pipelines.yml azure-pipelines.yml .azure-pipelines/a.yml .circleci/config.yml .woodpecker.yml .woodpecker/a.yaml .drone.yml
		.drone.star Jenkinsfile app/Jenkinsfile.release .buildkite/pipeline.yml .build.yml .builds/alpine.yml .travis.yml appveyor.yml .cirrus.yml
		cloudbuild.yaml buildspec.yml .teamcity/settings.kts .semaphore/semaphore.yml`)
	rapid.Check(t, func(t *rapid.T) {
		name := []byte(rapid.SampledFrom(definitions).Draw(t, "name"))
		i := rapid.IntRange(0, len(name)-1).Draw(t, "upper case")
		name[i] = strings.ToUpper(string(name[i]))[0]
		if !isCIDefinition(string(name)) {
			t.Fatalf("%s was missed", name)
		}
	})
	for _, name := range definitions {
		want.Equal(t, fmt.Sprint(name, isCIDefinition(name)), fmt.Sprint(name, true))
	}
	for _, name := range strings.Fields(`README.md .github/CODEOWNERS .github/ISSUE_TEMPLATE/bug.yml .gitlab/issue_templates/bug.md
		docs/.github/workflows/ci.yml .github/workflows.md src/action.go build.yml config/ci.go docker-compose.yml .gitignore`) {
		want.Equal(t, fmt.Sprint(name, isCIDefinition(name)), fmt.Sprint(name, false))
	}
}

// shellFunctions are for the scripts below. `put PATH [TEXT]` adds a line to a file and commits it.
const shellFunctions = `put() { mkdir -p "$(dirname "$1")"; echo "${2:-$1}" >>"$1"; git add -f "$1"; git commit -qm put; }
	elsewhere() { (git clone -q ../origin.git ../other; cd ../other; eval "$1"); }
`

// pushFixture makes a clone of origin.git, which has a workflow and an env file.
const pushFixture = `git init -q --template= --bare -b main ../origin.git; git init -q --template= -b main; git remote add origin ../origin.git
	put .envrc; put .github/workflows/ci.yml old; put .github/workflows/ci.yml; git push -q origin main; git checkout -qb box`

// runScript runs a script in dir, and returns the tag "tip" if there is one, or else HEAD.
func runScript(t *testing.T, dir, script string) string {
	cmd := exec.Command("sh", "-ec", "{ "+shellFunctions+script+"; } >&2\ngit rev-parse -q --verify tip || git rev-parse HEAD")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "EMAIL=a@example.com", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a"}
	tip, err := cmd.Output()
	want.OK(t, err)
	return strings.TrimSpace(string(tip))
}

func TestSensitivePathsOfAPush(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte("password\n")))
	const ci = ".github/workflows/ci.yml"
	fixture := t.TempDir()
	want.OK(t, os.Mkdir(filepath.Join(fixture, "app"), 0o755))
	runScript(t, filepath.Join(fixture, "app"), pushFixture)
	for name, c := range map[string]struct{ script, paths string }{
		"plain work":             {"put a.txt; put .env.example; git rm -q .envrc; git commit -qm gone; : >empty; git add empty; git commit -qm empty", ""},
		"added and deleted":      {"put api/.env.local; git rm -q api/.env.local; git commit -qm gone; put a.txt", "api/.env.local"},
		"a carried path":         {"put certs/key.pem changed", "certs/key.pem"},
		"a copy":                 {"put notes.txt password; git mv notes.txt 'odd\n:name'; git commit -qm moved", "notes.txt odd\n:name"},
		"an LFS pointer":         {"put big.bin 'oid sha256:" + digest + "'", "big.bin"},
		"a deleted workflow":     {"git rm -q " + ci + "; git commit -qm gone", ci},
		"a new root":             {"git checkout -q --orphan fresh; git commit -qm root", ".envrc " + ci},
		"a side branch":          {"git checkout -qb side; put .env; git checkout -q box; put a.txt; git merge -q -s ours -m merge side", ".env"},
		"added in a merge":       {"put a.txt; git checkout -q main; put b.txt; git merge -q --no-commit box; put Jenkinsfile", "Jenkinsfile"},
		"undone in a merge":      {"git reset -q --hard main~; put a.txt; git merge -q -s ours -m merge main", ci},
		"a merge of the remote":  {"git reset -q --hard main~; put a.txt; git merge -q -m merge main", ""},
		"hidden by a replace":    {"put .env; git replace HEAD main", ".env"},
		"a tag":                  {"put .env; git tag -am tag tip; git reset -q --hard main", ".env"},
		"pushed before":          {"put .env; git push -q ../origin.git box; put a.txt", ""},
		"only in a pull request": {"put " + ci + "; git push -q origin HEAD:refs/pull/1/head", ci},
		"deleted at the remote":  {"put .env; git push -q origin box; git -C ../origin.git branch -qD box", ".env"},
		"the remote has moved":   {"elsewhere 'put b.txt; git push -q'; put a.txt", ""},
		"fetched by the box":     {"elsewhere 'put " + ci + "; git push -q'; git pull -q ../origin.git main; (cd ../other; put b.txt; git push -q); put .env", ".env"},
		"no commit":              {"git tag tip main^{tree}", "unchecked"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join(t.TempDir(), "app")
			want.OK(t, os.CopyFS(filepath.Dir(dir), os.DirFS(fixture)))
			tip := runScript(t, dir, c.script)

			r := remote{name: "origin", repo: store.Repo{Path: ".", WorkTree: dir, GitDir: dir + "/.git", CommonDir: dir + "/.git"}}
			r.git = r.repo.Git()
			config, err := git.ReadConfig(t.Context(), r.git)
			want.OK(t, err)
			r.config = config
			r.url = r.config.Get("remote.origin.url")
			remoteRefs, err := r.listRefs(t.Context())
			want.OK(t, err)
			// This is the record of an older box, which has no sizes for its carried files.
			carried, err := readCarriedFiles(store.At(t.TempDir()), store.Box{Carried: map[string]string{"certs/key.pem": digest}})
			want.OK(t, err)

			found, err := r.scanNewCommits(t.Context(), []string{tip}, remoteRefs, carried, t.TempDir())
			want.OK(t, err)
			paths := found.paths()
			if found.unchecked != "" {
				paths = append(paths, "unchecked")
			}
			want.Equal(t, strings.Join(paths, " "), c.paths)
		})
	}
}

func TestAPushWithTooManyChangesIsNotReadToItsEnd(t *testing.T) {
	diff := "commit\x00" + strings.Repeat(":0 0 0 1 A\x00name\x00", maxCheckedChanges+1)
	want.Says(t, parseRawDiff(strings.NewReader(diff), func(string, fileChange) error { return nil }), "more than")
}
