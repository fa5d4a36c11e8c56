package work

import (
	"context"
	"io"
	"slices"

	"agentbox/internal/git"
)

// writePatch shows an encrypted file by its plain text, as the user's own `git diff` does. Git smudges a blob
// before textconv, so the user's filter is enough, and no other program of theirs is given a box's file.
func (d treeDiff) writePatch(ctx context.Context, out io.Writer, names ...string) error {
	plain, encrypted, err := d.encryptedFiles(ctx, names)
	if err != nil {
		return err
	} else if len(encrypted) == 0 {
		return d.run(ctx, out, []string{"--patch"}, pathspecs("literal", names)...)
	}
	encrypted = encrypted[:min(len(encrypted), maxShownPlain)]
	if err := d.run(ctx, out, []string{"--patch"}, slices.Concat(pathspecs("literal", names), pathspecs("literal,exclude", encrypted))...); err != nil {
		return err
	}
	return d.runIn(ctx, plain, out, []string{"--patch", "--textconv"}, pathspecs("literal", encrypted)...)
}

// maxShownPlain bounds the files that are named on one command line. The others show as binary.
const maxShownPlain = 500

// encryptedFiles lists the changed files whose diff driver has the name of a filter, and returns a Repo that shows them.
func (d treeDiff) encryptedFiles(ctx context.Context, names []string) (plain git.Repo, encrypted []string, err error) {
	drivers, err := d.repo.encryptingFilters(ctx)
	if len(drivers) == 0 {
		return plain, nil, err
	}
	plain = d.repo.git
	for _, name := range drivers {
		plain = plain.WithConfig("diff."+name+".textconv", "cat").WithConfig("diff."+name+".cachetextconv", "false").WithConfig("filter."+name+".required", "false")
	}
	if len(names) == 0 {
		deltas, err := git.DiffTrees(ctx, d.repo.git, d.from, d.to)
		if err != nil {
			return plain, nil, err
		}
		for _, delta := range deltas {
			names = append(names, delta.Name)
		}
	}
	out, err := d.repo.git.Pipe(ctx, git.Join(names, 0), "check-attr", "-z", "--stdin", "diff", "filter")
	for record := range slices.Chunk(git.Split(out, 0), 6) {
		if driver, filter := record[2], record[5]; driver == filter && slices.Contains(drivers, driver) {
			encrypted = append(encrypted, record[0])
		}
	}
	return plain, encrypted, err
}

// encryptingFilters lists those that have a diff driver. It leaves out any that runs a file of the checkout, which a review must not.
func (r *Repo) encryptingFilters(ctx context.Context) (_ []string, err error) {
	if r.config == nil {
		r.config, err = git.ReadConfig(ctx, r.git)
	}
	return slices.DeleteFunc(r.config.Filters(), func(name string) bool {
		return r.config.Get("diff."+name+".textconv") == "" || len(git.FilesRunBy(r.Git(), r.config.Filter(name), r.result.Box.Project)) > 0
	}), err
}

func pathspecs(magic string, names []string) []string {
	specs := make([]string, len(names))
	for i, name := range names {
		specs[i] = ":(" + magic + ")" + name
	}
	return specs
}
