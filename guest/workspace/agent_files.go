package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/guest/internal/files"
	"agentbox/internal/agent"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// agentFilesList is the file in a git directory that holds an agentFiles. There it goes with the repository into a
// clone or a saved box, and not into a checkpoint.
const agentFilesList = "agentbox/agent-files.json"

// agentFiles records the ignored files for agents that the host has placed in a repository.
type agentFiles struct {
	Version int `json:"version"`
	// Digests has the SHA-256 of each file as it arrived, by its name.
	Digests map[string]string `json:"digests"`
}

func readAgentFiles(repo git.Repo) (agentFiles, error) {
	placed := agentFiles{Version: 1, Digests: map[string]string{}}
	err := files.ReadJSON(filepath.Join(repo.GitDir, agentFilesList), &placed)
	return placed, err
}

// isUnchanged reports whether a file is still as the host placed it.
func (a agentFiles) isUnchanged(repo git.Repo, name string) bool {
	file := filepath.Join(repo.Dir, name)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return false
	}
	digest, err := ondisk.SHA256(file)
	return err == nil && digest == a.Digests[name]
}

// placeAgentFiles gives each file to the innermost repository that it lies in.
func (w Workspace) placeAgentFiles(ctx context.Context, _ link.None, stream io.ReadWriter) (kept []string, err error) {
	var request guestapi.AgentFiles
	if err := repoapi.ReadRequest(stream, &request); err != nil {
		return nil, err
	}
	records, err := w.readRecords()
	if err != nil {
		return nil, err
	}
	for _, record := range slices.Backward(records) {
		own := guestapi.AgentFiles{Replace: request.Replace}
		var others []guestapi.File
		for _, file := range request.Files {
			if name, inside := strings.CutPrefix(file.Path, strings.TrimPrefix(record.Path+"/", "./")); inside {
				file.Path = name
				own.Files = append(own.Files, file)
			} else {
				others = append(others, file)
			}
		}
		request.Files = others
		if len(own.Files) == 0 {
			continue
		}
		repo, err := w.repo(ctx, record.Path)
		if errors.Is(err, errRemoved) {
			continue
		} else if err != nil {
			return nil, err
		}
		names, err := placeInRepo(ctx, w, repo, own)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			kept = append(kept, path.Join(record.Path, name))
		}
	}
	return kept, nil
}

// placeInRepo replaces no file that is tracked, carried or changed in the box.
func placeInRepo(ctx context.Context, w Workspace, repo git.Repo, request guestapi.AgentFiles) (kept []string, err error) {
	placed, err := readAgentFiles(repo)
	if err != nil {
		return nil, err
	}
	taken, err := w.carriedFiles(repo)
	if err != nil {
		return nil, err
	}
	index, err := git.ReadIndex(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, e := range index {
		taken[e.Path()] = true
	}
	var toWrite []guestapi.File
	var patterns string
	for _, file := range request.Files {
		digest := fmt.Sprintf("%x", sha256.Sum256(file.Content))
		before, wasPlaced := placed.Digests[file.Path]
		isFree := request.Replace || !ondisk.Exists(filepath.Join(repo.Dir, file.Path)) || placed.isUnchanged(repo, file.Path)
		if !isFree || taken[file.Path] || ondisk.FileAbove(repo.Dir, file.Path) != "" {
			if digest != before {
				kept = append(kept, file.Path)
			}
			continue
		}
		if !wasPlaced {
			patterns += "/" + patternQuoting.Replace(file.Path) + "\n"
		}
		placed.Digests[file.Path] = digest
		toWrite = append(toWrite, file)
	}
	// The box may be on a commit whose .gitignore does not have them.
	if err := addExcludes(repo, patterns); err != nil {
		return nil, err
	}
	if err := files.WriteJSON(filepath.Join(repo.GitDir, agentFilesList), placed); err != nil {
		return nil, err
	}
	for _, file := range toWrite {
		if err := writeAgentFile(filepath.Join(repo.Dir, file.Path), file); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

func addExcludes(repo git.Repo, patterns string) error {
	if patterns == "" {
		return nil
	}
	excludes, err := ondisk.ReadOptional(filepath.Join(repo.GitDir, "info/exclude"))
	if err != nil {
		return err
	}
	return writeGitFile(repo.GitDir, "info/exclude", append(excludes, "\n# Agent files from the host\n"+patterns...))
}

func writeAgentFile(target string, file guestapi.File) error {
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.RemoveAll(target)); err != nil {
		return err
	}
	return os.WriteFile(target, file.Content, mode)
}

// changedAgentFiles looks at the top repository. It finds new instructions only in the agents' files and folders at its top.
func changedAgentFiles(ctx context.Context, w Workspace) (changed []string, _ error) {
	repo, err := w.repo(ctx, ".")
	if err != nil {
		return nil, err
	}
	placed, err := readAgentFiles(repo)
	if err != nil {
		return nil, err
	}
	carried, err := w.carriedFiles(repo)
	if err != nil {
		return nil, err
	}
	list := append([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, agent.ProjectFileNames()...)
	out, err := repo.Pipe(ctx, nil, list...)
	names := slices.DeleteFunc(git.Split(out, 0), func(name string) bool { return carried[name] || !agent.IsInstructions(name) })
	for _, name := range text.Unique(slices.AppendSeq(names, maps.Keys(placed.Digests))) {
		if ondisk.Exists(filepath.Join(repo.Dir, name)) && !placed.isUnchanged(repo, name) {
			changed = append(changed, name)
		}
	}
	return changed, err
}

// skipAgentFiles keeps the unchanged agent files out of a saved box, since a restore takes them from the host again.
func (p *savePlan) skipAgentFiles(repo git.Repo, known treeFiles) {
	placed, _ := readAgentFiles(repo) // With a damaged list they are saved as other ignored files are.
	for name := range placed.Digests {
		if !known.tracked[name] && !known.untracked[name] && placed.isUnchanged(repo, name) {
			p.carried[filepath.Join(repo.Dir, name)] = true
		}
		// The host gives OpenCode an empty folder of packages, which is not worth a mention.
		if dir := filepath.Join(repo.Dir, path.Dir(name)); path.Base(dir) == "node_modules" {
			if names, err := ondisk.Names(dir); err == nil && slices.Equal(names, []string{path.Base(name)}) {
				p.seen[dir] = true
			}
		}
	}
}

// omitAgentFiles keeps the agent files out of a checkpoint, by marking them as dirty.
func omitAgentFiles(repo git.Repo, index []git.Entry, dirty map[string]bool) error {
	placed, err := readAgentFiles(repo)
	for _, e := range index {
		delete(placed.Digests, e.Path())
	}
	for name := range placed.Digests {
		dirty[name] = true
	}
	return err
}
