package teleport

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/git"
	"agentbox/internal/ondisk"
	"agentbox/internal/store"
)

// syncedRef is a commit of the files as they were when they last came from the box.
const syncedRef = "synced"

// Change is a file that the box has changed, and that the host does not have in that state.
type Change struct {
	// Path is relative to the project.
	Path string `json:"path"`
	// Kind is added, modified or deleted.
	Kind string `json:"kind"`
	// Conflict is set when the file has changed on the host too.
	Conflict bool `json:"conflict,omitempty"`
	// Blocked says why the file cannot be written, whatever the user answers.
	Blocked string `json:"blocked,omitempty"`

	repo store.Repo
	// name is relative to the repository.
	name                string
	ancestor, host, box version
	// result is what gets written: the box's version, or its merge with the host's.
	result version
	// loose is the content of an ignored file, which never enters the host's objects.
	loose []byte
}

// version is a file in a tree. The zero version is no file.
type version struct {
	mode, id string
}

// entry is the version as `update-index --index-info` reads it, which for no file is a removal.
func (v version) entry(repo store.Repo, name string) string {
	if v.id == "" {
		return "0 " + strings.Repeat("0", len(repo.Base)) + "\t" + name
	}
	return v.mode + " " + v.id + "\t" + name
}

// treeDiff maps each path at which two trees differ to its version in the one and in the other.
func treeDiff(ctx context.Context, repo git.Repo, from, to string) (map[string][2]version, error) {
	out, err := repo.Pipe(ctx, nil, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=all", from, to, "--")
	diff := map[string][2]version{}
	for record := range slices.Chunk(git.Split(out, 0), 2) {
		var versions [2]version
		fields := strings.Fields(strings.TrimPrefix(record[0], ":"))
		for i := range versions {
			if fields[i] != git.ModeAbsent && fields[i] != git.ModeGitlink {
				versions[i] = version{fields[i], fields[2+i]}
			}
		}
		diff[record[len(record)-1]] = versions
	}
	return diff, err
}

// Changes compares a snapshot of the box with the files on the host. It writes nothing.
func Changes(ctx context.Context, repo store.Repo, snapshot string, guard archive.Guard) ([]Change, error) {
	sinceTeleport, err := treeDiff(ctx, repo.Git(), repo.Base, snapshot)
	if err != nil {
		return nil, err
	}
	sinceSynced := sinceTeleport
	if synced, err := repo.Git().Resolve(ctx, repo.Refs+"/"+syncedRef); err != nil {
		return nil, err
	} else if synced != "" {
		if sinceSynced, err = treeDiff(ctx, repo.Git(), synced, snapshot); err != nil {
			return nil, err
		}
	}
	all := maps.Clone(sinceTeleport)
	maps.Copy(all, sinceSynced)
	names := slices.Sorted(maps.Keys(all))
	disk, err := readDisk(ctx, repo, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return guard.Refuses(repo.WorkTree, name) != "" }))
	if err != nil {
		return nil, err
	}

	var changes []Change
	for _, name := range names {
		c := Change{Path: path.Join(repo.Path, name), repo: repo, name: name, ancestor: all[name][0], host: disk.versions[name], box: all[name][1]}
		teleported, changed := sinceTeleport[name]
		_, isNews := sinceSynced[name]
		untouched := disk.same(c.host, c.ancestor) || changed && disk.same(c.host, teleported[0])
		// A file that came over before, and that the user has worked on since, is theirs now.
		if disk.same(c.host, c.box) || !isNews && !untouched {
			continue
		}
		c.result, c.Conflict, c.Kind, c.Blocked = c.box, !untouched, kindOf(c.host != version{}, c.box != version{}), guard.Refuses(repo.WorkTree, name)
		changes = append(changes, c)
	}
	markObstacles(changes)
	return changes, nil
}

func kindOf(onHost, inBox bool) string {
	switch {
	case !inBox:
		return "deleted"
	case !onHost:
		return "added"
	}
	return "modified"
}

// disk is some files of a work tree, as git would add them.
type disk struct {
	versions   map[string]version
	trustModes bool
}

func (d disk) same(a, b version) bool {
	return a.id == b.id && (a.mode == b.mode || !d.trustModes)
}

func readDisk(ctx context.Context, repo store.Repo, names []string) (disk, error) {
	config, err := repo.Git().Config(ctx)
	if err != nil {
		return disk{}, err
	}
	d := disk{map[string]version{}, config.Bool("core.filemode", true)}
	var files []string
	for _, name := range names {
		file := filepath.Join(repo.WorkTree, name)
		switch info, err := os.Lstat(file); {
		case ondisk.IsAbsent(err), err == nil && obstacleAbove(repo.WorkTree, name) != "":
		case err != nil:
			return d, err
		case info.Mode().IsRegular():
			files = append(files, name)
			d.versions[name] = version{mode: map[bool]string{true: git.ModeExecutable, false: "100644"}[info.Mode()&0o100 != 0]}
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(file)
			if err != nil {
				return d, err
			}
			id, err := repo.Git().Pipe(ctx, strings.NewReader(target), "hash-object", "--stdin")
			if err != nil {
				return d, err
			}
			d.versions[name] = version{git.ModeSymlink, strings.TrimSpace(id)}
		}
	}
	ids, err := repo.Git().WithConfig("core.safecrlf", "false").HashFiles(ctx, files)
	for i, id := range ids {
		d.versions[files[i]] = version{d.versions[files[i]].mode, id}
	}
	return d, err
}

// markObstacles blocks each file whose place on the host is taken by something that is not
// leaving with these changes.
func markObstacles(changes []Change) {
	leaving := map[string]bool{}
	for _, c := range changes {
		leaving[c.name] = c.Kind == "deleted" && !c.Conflict && c.Blocked == ""
	}
	for i, c := range changes {
		if c.Kind == "deleted" || c.Blocked != "" {
			continue
		}
		if obstacle := c.obstacle(leaving); obstacle != "" {
			changes[i].Blocked = path.Join(c.repo.Path, obstacle) + " is in its way"
		}
	}
}

func (c Change) obstacle(leaving map[string]bool) (obstacle string) {
	if above := obstacleAbove(c.repo.WorkTree, c.name); above != "" && !leaving[above] {
		return above
	} else if above != "" {
		return ""
	}
	// What cannot be read counts as staying.
	_ = filepath.WalkDir(filepath.Join(c.repo.WorkTree, c.name), func(file string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, c.repo.WorkTree+"/")
		if ondisk.IsAbsent(err) || err == nil && (entry.IsDir() || name == c.name || leaving[name]) {
			return nil
		}
		obstacle = name
		return fs.SkipAll
	})
	return obstacle
}
