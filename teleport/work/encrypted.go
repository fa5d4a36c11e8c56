package work

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// encryptedFiles returns the files that the user's git encrypts: those whose diff driver has the same name as their filter.
// It checks the named files, or all changed files if there are none.
func (d treeDiff) encryptedFiles(ctx context.Context, names []string) (encrypted []string, err error) {
	drivers, err := d.repo.encryptingFilters(ctx)
	if len(drivers) == 0 {
		return nil, err
	}
	if len(names) == 0 {
		deltas, err := d.repo.diffTrees(ctx, d.from, d.to)
		if err != nil {
			return nil, err
		}
		names = git.DeltaNames(deltas)
	}
	out, err := d.repo.git.Pipe(ctx, git.Join(names, 0), "check-attr", "-z", "--stdin", "diff", "filter")
	for record := range slices.Chunk(git.Split(out, 0), 6) {
		driver := record[2]
		filter := record[5]
		if driver == filter && slices.Contains(drivers, driver) {
			encrypted = append(encrypted, record[0])
		}
	}
	return encrypted, err
}

// encryptingFilters lists the filters that have a diff driver. It skips any that runs a file of the checkout, which a review must not do.
func (r *Repo) encryptingFilters(ctx context.Context) ([]string, error) {
	if r.drivers != nil {
		return r.drivers, nil
	}
	config, err := git.ReadConfig(ctx, r.git)
	if err != nil {
		return nil, err
	}
	r.drivers = slices.DeleteFunc(append([]string{}, config.Filters()...), func(name string) bool {
		return config.Get("diff."+name+".textconv") == "" || len(git.FilesRunBy(r.Git(), config.Filter(name), r.result.Box.Project)) > 0
	})
	return r.drivers, nil
}

// unencrypted lists the files that the host would encrypt, and that differ in to and are plain text there.
// A box gets such files by turning the filter off.
func (r *Repo) unencrypted(ctx context.Context, from, to string) (names []string, err error) {
	encrypted, err := treeDiff{repo: r, from: from, to: to}.encryptedFiles(ctx, nil)
	if len(encrypted) == 0 || err != nil {
		return nil, err
	}
	deltas, err := r.diffTrees(ctx, from, to)
	if err != nil {
		return nil, err
	}
	chosen := text.SetOf(encrypted)
	for _, delta := range deltas {
		if !chosen[delta.Name] || !delta.To.Regular() {
			continue
		}
		// If the filter fails on a blob, the blob is not its output.
		converted, _ := git.IsConverted(delta.To.ID, func() (git.RoundTrip, error) { return r.roundTrip(ctx, delta.Name, delta.To.ID) })
		if !converted {
			names = append(names, delta.Name)
		}
	}
	return names, ctx.Err()
}

func (r *Repo) roundTrip(ctx context.Context, name, blob string) (trip git.RoundTrip, err error) {
	file, writer := io.Pipe()
	defer file.Close()
	go func() {
		cmd := r.git.Command(ctx, "cat-file", "--filters", "--path="+name, blob)
		cmd.Stdout = writer
		writer.CloseWithError(cmd.Run())
	}()
	out, err := r.git.Pipe(ctx, file, "hash-object", "--stdin", "--path="+name)
	return git.RoundTrip{Cleaned: strings.TrimSpace(out)}, err
}

// checkEncrypted refuses to commit the plain text of an encrypted file.
func checkEncrypted(c *comparison, tree string) error {
	names, err := c.repo.unencrypted(c.ctx, c.treeish(c.head), tree)
	if len(names) > 0 {
		return fmt.Errorf("the commit would hold %s as plain text, since the box has turned their git filter off\n"+
			"Have the agent turn it on again, or commit by itself if that is meant", text.Some(c.repo.inProject(names), maxNamed))
	}
	return err
}
