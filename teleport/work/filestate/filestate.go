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

// State is a file or a link on disk, byte for byte. The zero value is neither: nothing, or a folder.
type State struct {
	Mode fs.FileMode `json:"mode,omitempty"`
	// Digest is the id of a blob of the unconverted content.
	Digest string `json:"digest,omitempty"`
}

func (s State) Exists() bool  { return s.Digest != "" }
func (s State) Regular() bool { return s.Exists() && s.Mode.IsRegular() }

// Read follows no link.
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

// Set is some files of a work tree, as they were when a plan was made.
type Set struct {
	Top    string
	States map[string]State
	// versions are the files as git would add them.
	versions map[string]git.Version
	// aliases maps a name under which the disk only finds another of the files to that file's name.
	aliases    map[string]string
	TrustModes bool
}

// ReadSet reads the named files. Where the disk takes two of the names for one file, as it does
// if it ignores case, the file is that of the name which expected is true of.
func ReadSet(format git.Format, top string, names []string, expected func(name string) bool) (d Set, err error) {
	d = Set{Top: top, States: map[string]State{}, aliases: map[string]string{}}
	alike := map[string][]string{}
	for _, name := range names {
		if d.States[name], err = Read(format, top, name); err != nil {
			return d, err
		}
		if d.States[name].Exists() {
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
				d.States[name] = State{}
				d.aliases[name] = owner
			}
		}
	}
	return d, nil
}

// Fold is the same for all names that a disk may take for one.
func Fold(name string) string { return cases.Fold().String(norm.NFD.String(name)) }

// spellings lists each folder once.
type spellings struct {
	top     string
	folders map[string]map[string]bool
}

// differs reports whether the disk spells some part of name otherwise.
func (s spellings) differs(name string) bool {
	dir := s.top
	for part := range strings.SplitSeq(name, "/") {
		if s.folders[dir] == nil {
			s.folders[dir] = map[string]bool{}
			entries, _ := os.ReadDir(dir) // Then nothing in it is known to be spelled so.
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

// ReadVersions is readStates, with the files' versions. The options are for `git hash-object`.
func ReadVersions(ctx context.Context, repo git.Repo, format git.Format, names []string, expected func(name string) git.Version, options ...string) (Set, error) {
	d, err := ReadSet(format, repo.Dir, names, func(name string) bool { return expected(name).Exists() })
	if err != nil || len(names) == 0 {
		return d, err
	}
	config, err := git.ReadConfig(ctx, repo)
	if err != nil {
		return d, err
	}
	d.TrustModes = config.Bool("core.filemode", true)
	d.versions = map[string]git.Version{}
	var toHash []string
	for name, state := range d.States {
		if !state.Exists() {
			continue
		}
		d.versions[name] = git.Version{Mode: d.modeOf(state, expected(name)), ID: state.Digest}
		if state.Regular() && state.Digest != expected(name).ID {
			toHash = append(toHash, name)
		}
	}
	ids, err := git.HashFiles(ctx, repo.WithConfig("core.safecrlf", "false"), toHash, options...)
	for i, id := range ids {
		d.versions[toHash[i]] = git.Version{Mode: d.versions[toHash[i]].Mode, ID: id}
	}
	return d, err
}

func (d Set) modeOf(state State, expected git.Version) string {
	switch {
	case !state.Regular():
		return git.ModeSymlink
	case !d.TrustModes && expected.Exists():
		return expected.Mode
	case d.TrustModes && state.Mode&0o100 != 0:
		return git.ModeExecutable
	}
	return git.ModeFile
}

// AsFile is no file for a submodule.
func AsFile(v git.Version) git.Version {
	if v.Mode == git.ModeGitlink {
		return git.Version{}
	}
	return v
}

func (d Set) Version(name string) git.Version { return d.versions[name] }

// Has reports whether the file is that version, as git would add it or byte for byte.
func (d Set) Has(name string, v git.Version) bool {
	found := d.versions[name]
	return (found.ID == v.ID || d.States[name].Digest == v.ID) && (found.Mode == v.Mode || !d.TrustModes)
}

// Obstacle returns what keeps a new file from being written at name, if anything does. The keys of
// leaving are the folded names of the files that are about to be removed.
func (d Set) Obstacle(name string, leaving map[string]bool) (obstacle string) {
	if owner := d.aliases[name]; owner != "" && !leaving[Fold(owner)] {
		return owner
	}
	if above := ondisk.FileAbove(d.Top, name); above != "" && !leaving[Fold(above)] {
		return above
	} else if above != "" {
		return ""
	}
	// What cannot be read counts as staying.
	_ = filepath.WalkDir(filepath.Join(d.Top, name), func(file string, entry fs.DirEntry, err error) error {
		inner := strings.TrimPrefix(file, d.Top+"/")
		if ondisk.IsAbsent(err) || err == nil && (entry.IsDir() || inner == name || leaving[Fold(inner)]) {
			return nil
		}
		obstacle = inner
		return fs.SkipAll
	})
	return obstacle
}
