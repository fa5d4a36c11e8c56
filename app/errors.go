package app

import "fmt"

// InputError is a mistake in what the user gave. The command line exits with 2 for it, and the web server answers 400.
type InputError struct{ Err error }

func (e InputError) Error() string { return e.Err.Error() }
func (e InputError) Unwrap() error { return e.Err }

// Invalidf formats an InputError.
func Invalidf(format string, args ...any) error {
	return InputError{Err: fmt.Errorf(format, args...)}
}
