package proc

import (
	"testing"

	"agentbox/e2e/rig/want"
)

// These tables are made up: no test here signals a process.
func TestProcessesToKill(t *testing.T) {
	const guest = "/opt/agentbox/agentbox-ctl"
	common := func(first ...string) processTable {
		return processTable{
			1:  {args: first},
			5:  {parent: 1, args: []string{guest, "keep"}},
			7:  {parent: 5, args: []string{guest, "boot"}},
			10: {parent: 7, args: []string{"bash"}},
			11: {parent: 10, args: []string{"git", "commit"}},
			12: {parent: 5, args: []string{"tmux"}},
			20: {parent: 1, args: []string{"sshd"}},
			21: {parent: 20, args: []string{guest, "reach", "x"}},
			22: {parent: 1, args: []string{"cron"}},
			30: {args: []string{guest, "link"}},
			31: {args: []string{"sh"}},
		}
	}
	want.Equal(t, common("/sbin/docker-init", "--", guest, "boot").toKill(7, false), []int{10, 11, 12, 22, 31})
	want.Equal(t, common("/sbin/init").toKill(7, false), []int{10, 11})

	rented := common("/sbin/init")
	rented[40] = processInfo{parent: 1, args: []string{"node"}, hasBoxVariable: true}
	want.Equal(t, rented.toKill(7, true), []int{10, 11, 12, 40})
}
