package teleport

import (
	"context"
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

const (
	// smallProject is how many entries are read before git is asked which folders it ignores. Reading them takes about
	// as long as starting git.
	smallProject = 5000
	// maxIgnoredEntries bounds the entries that are then read in all ignored folders together.
	maxIgnoredEntries = 10000
	// entriesPerRead is also the most that is then read of one ignored folder.
	entriesPerRead = 500
)

// buildFolders hold copies of env files if git ignores them, and sources if it does not.
var buildFolders = []string{"dist", "build", "out", "bin", "obj"}

// EnvCandidates finds the files that have an env file's name, outside dependency folders. In a small project with
// one repository it starts no git.
func EnvCandidates(ctx context.Context, state store.Store, project Project) ([]string, error) {
	s := &envSearch{state: state, project: project, nextCheck: smallProject}
	for s.queue = []queuedFolder{{name: ".", checked: true}}; len(s.queue) > 0; s.queue = s.queue[1:] {
		if err := s.searchFirst(ctx); err != nil {
			return nil, err
		}
	}
	return s.found, nil
}

// IgnoredEnvFiles returns those of the candidates that git ignores, except for copies in an ignored build folder.
func IgnoredEnvFiles(ctx context.Context, state store.Store, project Project, candidates []string) ([]string, error) {
	folders := map[string]bool{".": true}
	for _, name := range candidates {
		ondisk.AddParents(folders, name)
	}
	asked := slices.Clone(candidates)
	for folder := range folders {
		if slices.Contains(buildFolders, path.Base(folder)) {
			asked = append(asked, folder)
		}
	}
	matching, err := project.matchIgnoreRules(ctx, state, asked)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, name := range matching {
		isCopy := slices.ContainsFunc(matching, func(folder string) bool { return folders[folder] && strings.HasPrefix(name, folder+"/") })
		if !folders[name] && !isCopy {
			files = append(files, name)
		}
	}
	return project.ignored(ctx, state, files)
}

// envSearch reads a project breadth first, so that a limit costs only the deepest files of ignored folders.
type envSearch struct {
	state   store.Store
	project Project
	// queue starts with the folder that is being read.
	queue []queuedFolder
	found []string
	// read counts the entries of all folders, and readIgnored those of folders that are known to be ignored.
	read, readIgnored int
	// nextCheck is the value of read at which git is next asked about the queue.
	nextCheck int
}

type queuedFolder struct {
	name string
	// checked is set once ignored is known.
	checked, ignored bool
}

// searchFirst reads the first folder of the queue, and queues those in it.
func (s *envSearch) searchFirst(ctx context.Context) error {
	entries, err := s.readFirst(ctx)
	if err != nil {
		return err
	}
	// An ignored repository, such as a linked worktree, is not part of a box.
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }) {
		if !s.queue[0].checked {
			err = s.checkQueue(ctx)
		}
		if err != nil || s.queue[0].ignored {
			return err
		}
	}
	parent := s.queue[0]
	for _, entry := range entries {
		if !entry.IsDir() && !privatefile.IsEnvFile(entry.Name()) {
			continue
		}
		name := path.Join(parent.name, entry.Name())
		file := filepath.Join(s.project.Root, name)
		if !entry.IsDir() {
			if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
				s.found = append(s.found, name)
			}
		} else if !slices.Contains(repoapi.DependencyFolders, entry.Name()) && file != s.state.Path() {
			s.queue = append(s.queue, queuedFolder{name: name, checked: parent.ignored, ignored: parent.ignored})
		}
	}
	return nil
}

// readFirst lists the first folder of the queue, as far as the limits allow. One that cannot be read counts as empty.
func (s *envSearch) readFirst(ctx context.Context) (entries []fs.DirEntry, _ error) {
	if s.queue[0].ignored && s.readIgnored >= maxIgnoredEntries {
		return nil, nil
	}
	folder, err := os.Open(filepath.Join(s.project.Root, s.queue[0].name))
	if err != nil {
		return nil, nil // Git skips such a folder too.
	}
	defer folder.Close()
	for ctx.Err() == nil {
		more, err := folder.ReadDir(entriesPerRead)
		entries = append(entries, more...)
		s.read += len(more)
		if s.read >= s.nextCheck {
			s.nextCheck = s.read + max(smallProject, s.read/2)
			if err := s.checkQueue(ctx); err != nil {
				return nil, err
			}
		}
		if s.queue[0].ignored {
			s.readIgnored += len(more)
		}
		if err != nil || s.queue[0].ignored {
			return entries, nil // It is the end of the folder, or of what can be read.
		}
	}
	return nil, context.Cause(ctx)
}

// checkQueue asks git which of the queued folders it ignores.
func (s *envSearch) checkQueue(ctx context.Context) error {
	var names []string
	for _, folder := range s.queue {
		if !folder.checked {
			names = append(names, folder.name)
		}
	}
	matching, err := s.project.matchIgnoreRules(ctx, s.state, names)
	ignored := text.SetOf(matching)
	for i, folder := range s.queue {
		s.queue[i].checked = true
		s.queue[i].ignored = folder.ignored || ignored[folder.name]
	}
	return err
}
