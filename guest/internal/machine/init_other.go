//go:build !linux

package machine

import "errors"

func adoptOrphans() error { return errors.ErrUnsupported }

func setHostname([]byte) error { return errors.ErrUnsupported }
