//go:build !linux

package firewall

import "errors"

// Load needs Linux, as every box has.
func Load(Rules) error { return errors.ErrUnsupported }
