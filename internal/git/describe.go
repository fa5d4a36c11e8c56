package git

import (
	"context"
	"fmt"
	"io"
	"strings"
)

// DescribeCommits gives an indented line with the short id and the subject for up to limit of the commits
// that rev-list selects with the given input and arguments.
func DescribeCommits(ctx context.Context, r Repo, limit int, input io.Reader, args ...string) ([]string, error) {
	format := []string{"rev-list", fmt.Sprint("--max-count=", limit), "--format=  %h %<(72,trunc)%s"}
	out, err := r.Pipe(ctx, input, append(format, args...)...)
	var lines []string
	for _, line := range Split(out, '\n') {
		if strings.HasPrefix(line, " ") {
			lines = append(lines, strings.TrimRight(line, " "))
		}
	}
	return lines, err
}
