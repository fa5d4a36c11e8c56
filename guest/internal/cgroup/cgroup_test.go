package cgroup

import (
	"testing"
	"testing/fstest"

	"agentbox/internal/guestapi"
)

func TestLimitsAndKills(t *testing.T) {
	for name, c := range map[string]struct {
		files  map[string]string
		limits guestapi.Limits
		kills  int64
		own    bool
	}{
		"a container on version 2": {
			files: map[string]string{
				"proc/self/cgroup":            "0::/\n",
				"sys/fs/cgroup/memory.max":    "1024\n",
				"sys/fs/cgroup/pids.max":      "max\n",
				"sys/fs/cgroup/memory.events": "oom 7\noom_kill 2\noom_group_kill 0\n",
			},
			limits: guestapi.Limits{Memory: 1024}, kills: 2, own: true,
		},
		"a container on version 1, which sees the host's name of its group": {
			files: map[string]string{
				"proc/self/cgroup":                           "8:pids:/docker/abc\n4:memory:/docker/abc\n0::/\n",
				"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
				"sys/fs/cgroup/memory/memory.oom_control":    "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n",
				"sys/fs/cgroup/pids/pids.max":                "4096\n",
			},
			limits: guestapi.Limits{Processes: 4096}, kills: 1, own: true,
		},
		"a limit on an ancestor": {
			files: map[string]string{
				"proc/self/cgroup":                    "0::/pod/box\n",
				"sys/fs/cgroup/pod/memory.max":        "2048\n",
				"sys/fs/cgroup/pod/memory.events":     "oom_kill 9\n",
				"sys/fs/cgroup/pod/box/memory.max":    "max\n",
				"sys/fs/cgroup/pod/box/memory.events": "oom_kill 3\n",
			},
			limits: guestapi.Limits{Memory: 2048}, kills: 3, own: true,
		},
		"a sandbox with no cgroup files": {
			files: map[string]string{"proc/self/cgroup": "0::/../..\n", "proc/vmstat": "pgfault 5\noom_kill 4\n"},
			kills: 4,
		},
	} {
		root := fstest.MapFS{}
		for path, content := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		group := find(root)
		if kills, own := group.MemoryKills(); kills != c.kills || own != c.own || group.Limits() != c.limits {
			t.Errorf("%s: got %d kills, own %t, and %+v", name, kills, own, group.Limits())
		}
	}
}
