//go:build !linux

package proc

import "github.com/prometheus/procfs"

func environmentOf(procfs.Proc) []string { return nil }
