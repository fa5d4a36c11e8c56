// Package outage adds provider.ErrUnavailable to an error, or removes it, without changing the message.
package outage

import (
	"errors"

	"agentbox/provider"
)

type marked struct{ error }

func (m marked) Unwrap() []error { return []error{provider.ErrUnavailable, m.error} }

// Mark makes an error, which must not be nil, a provider.ErrUnavailable.
func Mark(err error) error { return marked{error: err} }

// Unmark removes provider.ErrUnavailable.
// A Create that may have made something calls it, because that error tells the caller that there is nothing to destroy.
func Unmark(err error) error {
	if errors.Is(err, provider.ErrUnavailable) {
		return errors.New(err.Error())
	}
	return err
}
