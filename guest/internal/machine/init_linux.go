package machine

import "golang.org/x/sys/unix"

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func setHostname(name []byte) error { return unix.Sethostname(name) }
