// Package outage puts provider.ErrUnavailable on an error, and takes it off, without changing the error's words.
package outage

import (
	"errors"

	"agentbox/provider"
)

type marked struct{ error }

func (m marked) Unwrap() []error { return []error{provider.ErrUnavailable, m.error} }

// Mark makes an error, which must not be nil, a provider.ErrUnavailable.
func Mark(err error) error { return marked{error: err} }

// Unmark is for a Create that may have made something: the mark would tell its caller that there is nothing to destroy.
func Unmark(err error) error {
	if errors.Is(err, provider.ErrUnavailable) {
		return errors.New(err.Error())
	}
	return err
}
