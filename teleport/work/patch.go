package work

import (
	"context"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// treeDiff is the part of a Part that is in one repository.
type treeDiff struct {
	repo     *Repo
	from, to string
}

func (d treeDiff) run(ctx context.Context, repo git.Repo, out io.Writer, form []string, pathspecs ...string) error {
	dir := strings.TrimPrefix(d.repo.Path+"/", "./")
	args := []string{"diff-tree", "-r", "-M", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none", "--src-prefix=a/" + dir, "--dst-prefix=b/" + dir}
	cmd := repo.WithConfig("core.quotePath", "false").Command(ctx, slices.Concat(args, form, []string{d.from, d.to, "--"}, pathspecs)...)
	cmd.Stdout = out
	return cmd.Run()
}

// ChangedFile is one file of a Part. Its JSON keys are public.
type ChangedFile struct {
	// Path is in the project. From is set for a file that was moved.
	Path    string `json:"path"`
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`

	diff  treeDiff
	names []string
}

// Files lists the part's files, without their patches.
func (p Part) Files(ctx context.Context) (files []ChangedFile, err error) {
	for _, d := range p.diffs {
		var out strings.Builder
		if err := d.run(ctx, d.repo.git, &out, []string{"--numstat", "-z"}); err != nil {
			return nil, err
		}
		for records := git.Split(out.String(), 0); len(records) > 0; records = records[1:] {
			counts := strings.SplitN(records[0], "\t", 3)
			file := ChangedFile{Binary: counts[0] == "-", diff: d, names: counts[2:]}
			file.Added, _ = strconv.Atoi(counts[0]) // A binary file has no counts.
			file.Removed, _ = strconv.Atoi(counts[1])
			if counts[2] == "" {
				file.From = path.Join(d.repo.Path, records[1])
				file.names = records[1:3]
				records = records[2:]
			}
			file.Path = path.Join(d.repo.Path, file.names[len(file.names)-1])
			files = append(files, file)
		}
	}
	return files, nil
}

// Patch writes the file's part of the patch.
func (f ChangedFile) Patch(ctx context.Context, out io.Writer) error {
	return f.diff.writePatch(ctx, out, f.names...)
}

// writePatch writes the patch of the named files, or of all. It shows encrypted files as plain text, as the user's `git
// diff` does. Git smudges a blob before textconv, so `cat` can be the textconv, and only the user's filter sees a box's
// file.
func (d treeDiff) writePatch(ctx context.Context, out io.Writer, names ...string) error {
	encrypted, err := d.encryptedFiles(ctx, names)
	if err != nil {
		return err
	} else if len(encrypted) == 0 {
		return d.run(ctx, d.repo.git, out, []string{"--patch"}, text.Prefixed(":(literal)", names)...)
	}
	encrypted = encrypted[:min(len(encrypted), maxShownPlain)]
	others := slices.Concat(text.Prefixed(":(literal)", names), text.Prefixed(":(literal,exclude)", encrypted))
	if err := d.run(ctx, d.repo.git, out, []string{"--patch"}, others...); err != nil {
		return err
	}
	plain := d.repo.git
	for _, name := range d.repo.drivers {
		plain = plain.WithConfig("diff."+name+".textconv", "cat").
			WithConfig("diff."+name+".cachetextconv", "false").
			WithConfig("filter."+name+".required", "false")
	}
	return d.run(ctx, plain, out, []string{"--patch", "--textconv"}, text.Prefixed(":(literal)", encrypted)...)
}

// maxShownPlain bounds the files that are named on one command line. The others show as binary.
const maxShownPlain = 500
