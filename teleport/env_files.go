package teleport

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/guestapi/repoapi"
	"agentbox/internal/ondisk"
	"agentbox/internal/privatefile"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// The limits on the entries that are read of one ignored folder, and of all together.
const (
	maxFolderEntries  = 500
	maxIgnoredEntries = 10000
)

// buildFolders hold copies of env files if git ignores them, and sources if it does not.
var buildFolders = []string{"dist", "build", "out", "bin", "obj"}

// EnvFiles finds the env files in a result of ListIgnored, and in its folders. It reads those from the top down, so
// that the limits cost only the deepest files.
func EnvFiles(state store.Store, root string, ignored []string) (found []string) {
	stateDir, _ := filepath.EvalSymlinks(state.Path()) // If it does not exist, there is nothing to exclude.
	entriesRead := 0
	for queue := slices.Clone(ignored); len(queue) > 0; queue = queue[1:] {
		name, isFolder := strings.CutSuffix(queue[0], "/")
		if !isFolder && !privatefile.IsEnvFile(name) {
			continue
		}
		file := filepath.Join(root, name)
		switch {
		case inDependencyFolder(name), ondisk.Within(stateDir, file):
		case !isFolder:
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				found = append(found, name)
			}
		case entriesRead < maxIgnoredEntries && mayHoldEnvFiles(file):
			entries := firstEntries(file)
			entriesRead += len(entries)
			for _, entry := range entries {
				inside := path.Join(name, entry.Name())
				if entry.IsDir() {
					inside += "/"
				}
				queue = append(queue, inside)
			}
		}
	}
	return text.Unique(found)
}

func inDependencyFolder(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(repoapi.DependencyFolders, part) })
}

// mayHoldEnvFiles is false of an ignored folder that holds build output, or a repository such as a linked worktree.
func mayHoldEnvFiles(folder string) bool {
	return !slices.Contains(buildFolders, filepath.Base(folder)) && !ondisk.Exists(filepath.Join(folder, ".git"))
}

// firstEntries treats a folder that cannot be read as empty, as git does.
func firstEntries(dir string) []fs.DirEntry {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(maxFolderEntries) // An empty folder gives io.EOF.
	return entries
}
