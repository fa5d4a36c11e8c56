//go:build !linux

package guest

import "errors"

func adoptOrphans() error { return errors.ErrUnsupported }

func setHostname([]byte) error { return errors.ErrUnsupported }

func environmentOf(int) []byte { return nil }
