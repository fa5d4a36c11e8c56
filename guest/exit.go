package guest

import (
	"errors"

	"agentbox/schema"
)

// The exit codes of the guest's programs.
const (
	exitFailure = 1
	exitUsage   = 2
	exitLate    = 3
)

// codedError is a failure with an exit code of its own.
type codedError struct {
	code int
	error
}

func misuse(err error) error { return codedError{code: exitUsage, error: err} }

func exitCodeOf(err error) int {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if _, ok := errors.AsType[schema.Problems](err); ok {
		return exitUsage
	}
	return exitFailure
}
