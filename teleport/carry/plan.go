// Package carry copies files that are not in git from the host into a box.
//
// A repository can ask for any of the user's files this way. So a Plan resolves every symlink first,
// and the user approves the files that would really be read.
package carry

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/schema"
)

// maxFiles bounds the files of one entry.
const maxFiles = 20000

// generatedFolders can be rebuilt in the box, and are left out of a carried folder.
var generatedFolders = []string{".git", "node_modules", "bin", "obj", "packages", "dist", ".next", "target"}

// Plan is a list of things to carry.
type Plan []Item

// Item is one file or folder.
type Item struct {
	// Source is its real path on the host, and Dest its absolute path in the box.
	Source, Dest string
	Size         int64
	Folder       bool
	// Dropped names the generated folders in it that are left out.
	Dropped []string

	entry schema.Carry
	// files are relative to Source: just "." for a file.
	files []string
}

// InProject is the entry that carries a file of the project to the same place in the workspace.
func InProject(name string) schema.Carry {
	return schema.Carry{Src: "./" + name, Dest: path.Join(link.Workspace, name), User: link.UID, Optional: true}
}

// New lists the files of each entry. It reads no file's content. No entry may be over maxBytes.
func New(project string, entries []schema.Carry, maxBytes int64) (plan Plan, err error) {
	home, err := os.UserHomeDir()
	if err != nil && len(entries) > 0 {
		return nil, err
	}
	for _, entry := range entries {
		item := Item{entry: entry, Dest: path.Clean(expand(entry.Dest, link.Home, link.Workspace))}
		item.Source, err = filepath.EvalSymlinks(expand(entry.Src, home, project))
		if entry.Optional && errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			err = item.list(maxBytes)
		}
		if err != nil {
			return nil, fmt.Errorf("carry %s: %w", entry.Src, err)
		}
		plan = append(plan, item)
	}
	return plan, nil
}

func expand(name, home, project string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return home + "/" + rest
	} else if strings.HasPrefix(name, "./") {
		return project + "/" + name
	}
	return name
}

func (i *Item) list(maxBytes int64) error {
	return filepath.WalkDir(i.Source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, err := filepath.Rel(i.Source, file)
		switch {
		case err != nil:
			return err
		case name == "." && entry.IsDir() && i.rewritten():
			return errors.New("replacements apply to a file, and this is a folder")
		case name == "." && entry.IsDir():
			i.Folder = true
		case name != "." && i.exclude(name, entry):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular(), entry.Type() == fs.ModeSymlink:
			return i.add(name, entry, maxBytes)
		case name == ".":
			return errors.New("it is neither a file nor a folder")
		}
		return nil
	})
}

func (i *Item) rewritten() bool {
	return i.entry.ReplaceEnvs || len(i.entry.Replace) > 0 || len(i.entry.Rules) > 0
}

// exclude reports whether a file is left out, and notes a generated folder in Dropped.
// It matches a pattern against the end of the path, as tar does.
func (i *Item) exclude(name string, entry fs.DirEntry) bool {
	if entry.IsDir() && slices.Contains(generatedFolders, entry.Name()) {
		i.Dropped = append(i.Dropped, name)
		return true
	}
	return slices.ContainsFunc(i.entry.Exclude, func(pattern string) bool {
		suffix := strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated("**/"+suffix, path.Join(filepath.Base(i.Source), name))
	})
}

func (i *Item) add(name string, entry fs.DirEntry, maxBytes int64) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	i.files = append(i.files, name)
	i.Size += info.Size()
	if i.Size > maxBytes {
		return fmt.Errorf("it is over %s: exclude some of it, or raise box.cpMaxBytes with `agentbox config set`", text.Bytes(maxBytes))
	} else if len(i.files) > maxFiles {
		return fmt.Errorf("it has more than %d files: exclude some of them", maxFiles)
	}
	return nil
}

// Digest changes when the plan would read or write other places.
func (p Plan) Digest() string {
	digest := sha256.New()
	for _, item := range p {
		fmt.Fprintf(digest, "%q %q %v %q\n", item.Source, item.Dest, item.Folder, item.entry.Exclude)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// InWorkspace lists the files that go into the workspace, relative to it.
func (p Plan) InWorkspace() (names []string) {
	for _, item := range p {
		for _, file := range item.files {
			if name, inside := strings.CutPrefix(path.Join(item.Dest, file), link.Workspace+"/"); inside {
				names = append(names, name)
			}
		}
	}
	return names
}

// OutsideWorkspace is the part of the plan that goes elsewhere.
func (p Plan) OutsideWorkspace() Plan {
	return slices.DeleteFunc(slices.Clone(p), func(i Item) bool { return strings.HasPrefix(i.Dest+"/", link.Workspace+"/") })
}

// Digest changes when the item would read or write another place.
func (i Item) Digest() string { return Plan{i}.Digest() }

// Without is the plan without the given files, which are relative to the workspace.
func (p Plan) Without(names []string) Plan {
	left := slices.Clone(p)
	for i, item := range left {
		left[i].files = slices.DeleteFunc(slices.Clone(item.files), func(file string) bool {
			name, inside := strings.CutPrefix(path.Join(item.Dest, file), link.Workspace+"/")
			return inside && slices.Contains(names, name)
		})
	}
	return left
}
