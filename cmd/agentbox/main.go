// Command agentbox runs coding agents in isolated boxes. Under its other names it is the guest
// that runs inside them.
package main

import (
	"os"
	"path/filepath"

	"agentbox/internal/cli"
	"agentbox/internal/guest"
)

func main() {
	if run, ok := guest.Programs[filepath.Base(os.Args[0])]; ok {
		os.Exit(run(os.Args[1:]))
	}
	os.Exit(cli.Main(os.Args[1:]))
}
