// Package filestate reads what is on disk at some names in a work tree. It never changes the work tree.
package filestate

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"agentbox/internal/git"
	"agentbox/internal/ondisk"
)

// State identifies the exact content and mode of a file or symbolic link. The zero State means that there is nothing at
// the name, or a folder.
type State struct {
	Mode fs.FileMode `json:"mode,omitempty"`
	// Digest is the blob id of the raw content, before any filter or line-ending conversion.
	Digest string `json:"digest,omitempty"`
}

// Exists is false for the zero State.
func (s State) Exists() bool { return s.Digest != "" }

// Regular is true of a file that exists and is not a link.
func (s State) Regular() bool { return s.Exists() && s.Mode.IsRegular() }

// Read returns the State at a name below top. It does not follow symbolic links.
func Read(format git.Format, top, name string) (State, error) {
	file := filepath.Join(top, name)
	info, err := os.Lstat(file)
	switch {
	case ondisk.IsAbsent(err), err == nil && (info.IsDir() || ondisk.FileAbove(top, name) != ""):
		return State{}, nil
	case err != nil:
		return State{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(file)
		return State{Mode: fs.ModeSymlink, Digest: format.Hash("blob", []byte(target))}, err
	case !info.Mode().IsRegular():
		return State{}, fmt.Errorf("%s is neither a file nor a link", file)
	}
	content, err := os.Open(file)
	if err != nil {
		return State{}, err
	}
	defer content.Close()
	digest := format.NewHash("blob", info.Size())
	_, err = io.Copy(digest, content)
	return State{Mode: info.Mode().Perm(), Digest: hex.EncodeToString(digest.Sum(nil))}, err
}

// Set holds the states of some files of a work tree at the time that a plan was made.
type Set struct {
	Top    string
	States map[string]State
	// versions are the files as git would add them.
	versions map[string]git.Version
	// aliases maps a name to another name in the Set, if the disk treats both as the same file.
	aliases map[string]string
	// TrustModes is core.filemode: whether the executable bit on disk counts.
	TrustModes bool
}

// ReadSet reads the states of the named files. A case-insensitive disk may treat several names as one file. That file
// then belongs to the name for which expected is true, and the other names count as absent.
func ReadSet(format git.Format, top string, names []string, expected func(name string) bool) (s Set, err error) {
	s = Set{Top: top, States: map[string]State{}, aliases: map[string]string{}}
	alike := map[string][]string{}
	for _, name := range names {
		if s.States[name], err = Read(format, top, name); err != nil {
			return s, err
		}
		if s.States[name].Exists() {
			key := Fold(name)
			alike[key] = append(alike[key], name)
		}
	}
	spelling := spellings{top: top, folders: map[string]map[string]bool{}}
	for _, group := range alike {
		if len(group) == 1 || !slices.ContainsFunc(group, spelling.differs) {
			continue
		}
		owner := group[max(0, slices.IndexFunc(group, expected))]
		for _, name := range group {
			if name != owner {
				s.States[name] = State{}
				s.aliases[name] = owner
			}
		}
	}
	return s, nil
}

// Fold normalizes case and Unicode, so that it is equal for all names that a disk may treat as one file.
func Fold(name string) string { return cases.Fold().String(norm.NFD.String(name)) }

// spellings caches the names in each folder, as the disk spells them.
type spellings struct {
	top     string
	folders map[string]map[string]bool
}

// differs reports whether the disk spells any component of name differently.
func (s spellings) differs(name string) bool {
	dir := s.top
	for part := range strings.SplitSeq(name, "/") {
		if s.folders[dir] == nil {
			s.folders[dir] = map[string]bool{}
			entries, _ := os.ReadDir(dir) // An unreadable folder counts as empty.
			for _, entry := range entries {
				s.folders[dir][entry.Name()] = true
			}
		}
		if !s.folders[dir][part] {
			return true
		}
		dir = filepath.Join(dir, part)
	}
	return false
}

// ReadVersions is like ReadSet, and also finds the version that git would add for each file. The options are for `git
// hash-object`.
func ReadVersions(ctx context.Context, repo git.Repo, format git.Format, names []string, expected func(name string) git.Version,
	options ...string,
) (Set, error) {
	s, err := ReadSet(format, repo.Dir, names, func(name string) bool { return expected(name).Exists() })
	if err != nil || len(names) == 0 {
		return s, err
	}
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return s, err
	}
	s.TrustModes = config.Bool("core.filemode", true)
	s.versions = map[string]git.Version{}
	var toHash []string
	for name, state := range s.States {
		if !state.Exists() {
			continue
		}
		s.versions[name] = git.Version{Mode: s.modeOf(state, expected(name)), ID: state.Digest}
		if state.Regular() && state.Digest != expected(name).ID {
			toHash = append(toHash, name)
		}
	}
	ids, err := git.HashFiles(ctx, repo.WithConfig("core.safecrlf", "false"), toHash, options...)
	for i, id := range ids {
		s.versions[toHash[i]] = git.Version{Mode: s.versions[toHash[i]].Mode, ID: id}
	}
	return s, err
}

func (s Set) modeOf(state State, expected git.Version) string {
	switch {
	case !state.Regular():
		return git.ModeSymlink
	case !s.TrustModes && expected.Exists():
		return expected.Mode
	case s.TrustModes && state.Mode&0o100 != 0:
		return git.ModeExecutable
	}
	return git.ModeFile
}

// AsFile returns v, or the zero version if v is a submodule.
func AsFile(v git.Version) git.Version {
	if v.Mode == git.ModeGitlink {
		return git.Version{}
	}
	return v
}

// Version returns the file as git would add it. It is zero unless the Set is from ReadVersions.
func (s Set) Version(name string) git.Version { return s.versions[name] }

// Has reports whether the file is that version, as git would add it or byte for byte.
func (s Set) Has(name string, v git.Version) bool {
	found := s.versions[name]
	return (found.ID == v.ID || s.States[name].Digest == v.ID) && (found.Mode == v.Mode || !s.TrustModes)
}

// Obstacle returns the name of a file that blocks a new file at name, or "". The keys of leaving are the folded names
// of the files that are about to be removed.
func (s Set) Obstacle(name string, leaving map[string]bool) (obstacle string) {
	if owner := s.aliases[name]; owner != "" && !leaving[Fold(owner)] {
		return owner
	}
	if above := ondisk.FileAbove(s.Top, name); above != "" {
		if leaving[Fold(above)] {
			return ""
		}
		return above
	}
	// Anything that cannot be read is an obstacle.
	_ = filepath.WalkDir(filepath.Join(s.Top, name), func(file string, entry fs.DirEntry, err error) error {
		inner := strings.TrimPrefix(file, s.Top+"/")
		harmless := err == nil && (entry.IsDir() || inner == name || leaving[Fold(inner)])
		if harmless || ondisk.IsAbsent(err) {
			return nil
		}
		obstacle = inner
		return fs.SkipAll
	})
	return obstacle
}
