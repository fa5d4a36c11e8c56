package git

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentbox/internal/ondisk"
)

// MergeText applies the changes from ancestor to theirs to ours. clean is false if they conflict or are not text.
func MergeText(ctx context.Context, r Repo, ours, ancestor, theirs []byte) (merged []byte, clean bool, err error) {
	dir, err := os.MkdirTemp("", "agentbox-merge")
	if err != nil {
		return nil, false, err
	}
	defer ondisk.Discard(dir)
	args := []string{"merge-file", "--quiet", "--stdout"}
	for i, content := range [][]byte{ours, ancestor, theirs} {
		file := filepath.Join(dir, fmt.Sprint(i))
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return nil, false, err
		}
		args = append(args, file)
	}
	var out bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stdout = &out
	// Git exits with the number of conflicts, or with an error code for a binary file.
	err = cmd.Run()
	if ExitCode(err) > 0 {
		return nil, false, nil
	}
	return out.Bytes(), err == nil, err
}
