package work

import (
	"context"
	"fmt"
	"io"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/text"
)

// unencrypted lists the files that the host would encrypt, and that differ in to and are plain text there.
// A box gets such files by turning the filter off.
func (r *Repo) unencrypted(ctx context.Context, from, to string) (names []string, err error) {
	_, encrypted, err := treeDiff{repo: r, from: from, to: to}.encryptedFiles(ctx, nil)
	if len(encrypted) == 0 || err != nil {
		return nil, err
	}
	deltas, err := git.DiffTrees(ctx, r.git, from, to)
	if err != nil {
		return nil, err
	}
	chosen := setOf(text.Convert[text.Exact](encrypted))
	for _, delta := range deltas {
		if !chosen[delta.Name] || !delta.To.Regular() {
			continue
		}
		// What the filter fails at is not its own work.
		converted, _ := git.IsConverted(delta.To.ID, func() (git.RoundTrip, error) { return r.roundTrip(ctx, delta.Name, delta.To.ID) })
		if !converted {
			names = append(names, delta.Name)
		}
	}
	return r.inProject(names), ctx.Err()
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

func noteUnencrypted(c *comparison) []string {
	names, err := c.repo.unencrypted(c.ctx, c.treeish(c.start), c.repo.Work)
	c.Fail(err)
	if len(names) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The box has %s NOT ENCRYPTED, though your git filter would encrypt them.", text.Some(names, maxNamed))}
}

// checkEncrypted refuses to commit the plain text of an encrypted file.
func checkEncrypted(c *comparison, tree string) error {
	names, err := c.repo.unencrypted(c.ctx, c.treeish(c.head), tree)
	if len(names) > 0 {
		return fmt.Errorf("the commit would hold %s as plain text, since the box has turned their git filter off\n"+
			"Have the agent turn it on again, or commit by itself if that is meant", text.Some(names, maxNamed))
	}
	return err
}
