package ctl

import (
	"errors"
	"fmt"
	"os"

	"agentbox/internal/text"
	"agentbox/schema"
)

// The exit codes of the guest's programs.
const (
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 3
)

// codedError is an error that sets the exit code.
type codedError struct {
	code int
	error
}

func usageError(err error) error { return codedError{code: exitUsage, error: err} }

// reportError prints err, unless it is nil, and returns the exit code for it.
func reportError(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "agentbox:", text.Block(err.Error()))
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if _, ok := errors.AsType[schema.Problems](err); ok {
		return exitUsage
	}
	return exitFailure
}

// exitWith ends the program with the exit code of a command that it ran. It returns only if err is not nil.
func exitWith(code int, err error) error {
	if err == nil {
		os.Exit(code)
	}
	return err
}
