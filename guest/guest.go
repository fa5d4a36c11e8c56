// Package guest is a box's main process. It sets the machine up, serves the host's operations, and outlives the link.
// Its binary also holds the commands of package ctl.
package guest

import (
	"agentbox/guest/ctl"
	"agentbox/internal/link"
)

// Programs maps each name under which the binary acts as the guest to its main function.
var Programs = map[string]func(args []string) int{
	link.GuestName:       func(args []string) int { return ctl.Main(args, boot) },
	ctl.RemoteHelperName: ctl.RemoteHelper,
	ctl.GHName:           ctl.GH,
}
