package git

import (
	"errors"
	"fmt"
	"strings"
)

// Error is a run of git that failed.
type Error struct {
	Command  string
	ExitCode int
	Stderr   string
}

// knownCauses maps phrases in git's stderr to their causes. An error with a known cause names that, and not the command.
var knownCauses = []struct{ phrase, cause string }{
	{phrase: "No space left on device", cause: "a disk is full"},
	{phrase: "Disk quota exceeded", cause: "a disk is full"},
	{phrase: "Read-only file system", cause: "a disk is read-only"},
	{phrase: ".lock': File exists", cause: "another git command has locked the repository"},
	{phrase: "dubious ownership", cause: "the repository belongs to another user"},
	{phrase: "not a git repository", cause: "git found no repository"},
}

func (e *Error) Error() string {
	for _, known := range knownCauses {
		if strings.Contains(e.Stderr, known.phrase) {
			return known.cause + ": " + e.Stderr
		}
	}
	if e.Stderr == "" {
		return fmt.Sprintf("git %s exited with %d", e.Command, e.ExitCode)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// ExitCode is the exit code behind err, or 0 if err is not a failed run of git.
func ExitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.ExitCode
	}
	return 0
}
