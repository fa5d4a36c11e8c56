// Command agentbox-guest is the program that runs inside boxes. Git starts it often, so it leaves out
// the libraries that only the host needs.
package main

import (
	"os"
	"path/filepath"

	"agentbox/guest"
	"agentbox/internal/link"
)

func main() {
	run, ok := guest.Programs[filepath.Base(os.Args[0])]
	if !ok {
		run = guest.Programs[link.GuestName]
	}
	os.Exit(run(os.Args[1:]))
}
