package journal

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
)

// setRefs moves the refs in one transaction, which fails unless each is at its Before.
func setRefs(ctx context.Context, k *Checkout, changes []RefChange, why string) error {
	if len(changes) == 0 {
		return nil
	}
	var lines []string
	for _, ref := range changes {
		lines = append(lines, "update "+ref.Name+" "+cmp.Or(ref.After, k.Format.Zero())+" "+cmp.Or(ref.Before, k.Format.Zero()))
	}
	_, err := k.Git().Pipe(ctx, git.Join(lines, '\n'), "update-ref", "--no-deref", "-m", "agentbox: "+why, "--stdin")
	return err
}

// reversedRefs returns the changes that move back each ref that is still where the write put it. It first restores the
// objects that `git gc` may have deleted since.
func reversedRefs(ctx context.Context, k *Checkout) (reversed []RefChange, err error) {
	if err := restoreObjects(ctx, k); err != nil {
		return nil, err
	}
	for _, ref := range k.Refs {
		now, err := git.Resolve(ctx, k.Git(), ref.Name)
		if err != nil {
			return nil, err
		} else if now == ref.After {
			reversed = append(reversed, RefChange{Name: ref.Name, Before: ref.After, After: ref.Before})
		}
	}
	return reversed, nil
}

// removeRefLocks removes the ref locks that git leaves if it is killed together with the writer.
func removeRefLocks(k *Checkout) (err error) {
	for _, ref := range k.Refs {
		for _, lock := range []string{filepath.Join(k.CommonDir, ref.Name), filepath.Join(k.GitDir, "HEAD")} {
			content, readErr := os.ReadFile(lock + ".lock")
			if id := strings.TrimSpace(string(content)); readErr == nil && (id == "" || id == ref.After || id == ref.Before) {
				err = errors.Join(err, os.Remove(lock+".lock"))
			}
		}
	}
	return err
}
