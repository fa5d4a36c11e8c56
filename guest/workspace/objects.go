package workspace

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// branches lists what lands on the host.
func branches(ctx context.Context, repo git.Repo) (repoapi.RepoRefs, error) {
	return listRefs(ctx, repo, "--heads")
}

// listRefs lists HEAD and the refs that show-ref selects with the given flags.
func listRefs(ctx context.Context, repo git.Repo, flags ...string) (repoapi.RepoRefs, error) {
	refs := repoapi.RepoRefs{GitDir: repo.GitDir, Refs: map[string]string{}}
	out, err := repo.Pipe(ctx, nil, append([]string{"show-ref", "--head"}, flags...)...)
	if err != nil && git.ExitCode(err) != 1 {
		return refs, err
	}
	for _, line := range git.Split(out, '\n') {
		id, name, _ := strings.Cut(line, " ")
		refs.Refs[strings.TrimPrefix(name, "refs/")] = id
	}
	refs.LFS, err = listLFSObjects(ctx, repo.GitDir)
	return refs, err
}

// uploadPack serves any object by its id, as version 2 of git's protocol does.
func uploadPack(ctx context.Context, gitDir string, stream io.ReadWriter) (none link.None, err error) {
	cmd := git.Repo{}.WithEnv("GIT_PROTOCOL=version=2", "GIT_NO_LAZY_FETCH=0").Command(ctx, "upload-pack", gitDir)
	cmd.Stdout = stream
	return none, cmd.Converse(stream)
}

func sendObjects(ctx context.Context, gitDir string, stream io.ReadWriter) (none link.None, err error) {
	var ids []string
	if err := repoapi.ReadRequest(stream, &ids); err != nil {
		return none, err
	}
	cmd := git.Repo{Dir: gitDir, GitDir: gitDir}.WithEnv("GIT_NO_REPLACE_OBJECTS=1").
		Command(ctx, "pack-objects", "-q", "--window=0", "--compression=1", "--stdout")
	cmd.Stdin = git.Join(ids, '\n')
	cmd.Stdout = stream
	return none, cmd.Run()
}

func (w Workspace) resend(ctx context.Context, request repoapi.ResendRequest, stream io.ReadWriter) (none link.None, err error) {
	repo, err := w.repo(ctx, request.Path)
	if err != nil {
		return none, err
	}
	return none, git.PackObjects(ctx, repo, true, request.Commits.Revisions(), stream, "--stdout")
}

func listLFSObjects(_ context.Context, gitDir string) (ids []string, err error) {
	err = filepath.WalkDir(filepath.Join(gitDir, "lfs/objects"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && git.IsLFSID(entry.Name()) {
			ids = append(ids, entry.Name())
		}
		return err
	})
	if ondisk.IsAbsent(err) {
		err = nil
	}
	return ids, err
}

func sendLFSObject(_ context.Context, request repoapi.LFSRequest, stream io.ReadWriter) (none link.None, err error) {
	file, err := os.Open(filepath.Join(request.GitDir, "lfs", git.LFSObject(request.ID)))
	if err != nil {
		return none, err
	}
	defer file.Close()
	_, err = io.Copy(stream, file)
	return none, err
}

// readRequestLine decodes the line of JSON that starts a stream, and returns the pack that follows it.
func readRequestLine(stream io.Reader, request any) (pack io.Reader, err error) {
	reader := bufio.NewReader(stream)
	line, err := reader.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	return reader, json.Unmarshal(line, request)
}

// indexPack adds a pack to the repository, and returns its hash. The pack of a partial clone may name objects that it lacks.
func indexPack(ctx context.Context, repo git.Repo, pack io.Reader, partial bool) (hash string, err error) {
	args := []string{"index-pack", "--stdin"}
	if partial {
		args = append(args, "--promisor")
	}
	out, err := repo.Pipe(ctx, pack, args...)
	return strings.TrimSpace(strings.TrimPrefix(out, "pack")), err
}
