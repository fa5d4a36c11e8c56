package schema

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestLayersAndTheAllowlist(t *testing.T) {
	home := t.TempDir()
	for _, set := range [][3]string{{"", "box.cpus", "1.5"}, {"", "box.image", "a"}, {"/p", "box.image", "007"}, {"/p", "box.memory", "4g"}} {
		same(t, SetSetting(home, set[0], set[1], set[2]), nil)
	}
	file := must(parse("defaults: {box: {memory: 2g, docker: true, cpMaxBytes: 1, vnc: true}}"))
	s := must(LoadSettings(home, "/p", file))
	same(t, []any{s.CPUs, s.Image, s.MemoryMiB, s.Docker, s.CpMaxBytes, s.Prefix}, []any{1.5, "007", 2048, false, int64(100 * mib), "ctrl+a"})
	same(t, []bool{s.FromRepository("box.memory"), s.FromRepository("box.image")}, []bool{true, false})
	same(t, len(file.Notices), 2)
	same(t, must(LoadSettings(home, "/other/p", nil)).Image, "a")
	fails(t, SetSetting(home, "", "memory", "1"), `did you mean "box.memory"?`)
	fails(t, SetSetting(home, "", "box.cpus", "-1"), "at least 0")
}

func TestAnImpossibleNamespaceCannotBeSetButStillLoads(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"A B", "Team", "a.b", "-a", "a-", strings.Repeat("a", 64)} {
		fails(t, SetSetting(home, "", "kubernetes.namespace", name), "is not a namespace")
	}
	for _, name := range []string{"", "7", "team-a", strings.Repeat("a", 63)} {
		same(t, SetSetting(home, "", "kubernetes.namespace", name), nil)
	}
	same(t, os.WriteFile(SettingsPath(home, ""), []byte("kubernetes: {namespace: A B}"), 0o600), nil)
	same(t, must(LoadSettings(home, "", nil)).KubeNamespace, "A B")
}

func TestEditsKeepTheUsersFile(t *testing.T) {
	for _, c := range []struct{ before, set, unset string }{
		{"", "box:\n  cpus: 2\n", ""},
		{"# mine\n", "# mine\n\nbox:\n  cpus: 2\n", "# mine\n"},
		{"box:\n  cpus: x # why\n  vnc: true\n", "box:\n  cpus: 2 # why\n  vnc: true\n", "box:\n  # why\n  vnc: true\n"},
		{"\ufeff# 私の\r\nbox:\r\n", "# 私の\r\nbox:\r\n  cpus: 2\r\n", "# 私の\r\n"},
	} {
		home := t.TempDir()
		dotfile := filepath.Join(t.TempDir(), "agentbox")
		same(t, os.Symlink(dotfile, SettingsPath(home, "")), nil)
		if c.before != "" {
			same(t, os.WriteFile(dotfile, []byte(c.before), 0o600), nil)
		}
		same(t, SetSetting(home, "", "box.cpus", "2"), nil)
		same(t, string(must(os.ReadFile(dotfile))), c.set)
		same(t, must(LoadSettings(home, "", nil)).CPUs, 2.0)
		same(t, UnsetSetting(home, "", "box.cpus"), nil)
		same(t, string(must(os.ReadFile(dotfile))), c.unset)
	}
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	home := t.TempDir()
	keys := []string{"box.memory", "box.cpus", "box.image", "box.cpMaxBytes", "box.landingQuota"}
	var writers sync.WaitGroup
	for _, key := range keys {
		writers.Go(func() { same(t, SetSetting(home, "", key, "7"), nil) })
	}
	writers.Wait()
	for _, key := range keys {
		same(t, must(must(LoadSettings(home, "", nil)).Get(key)).Layer, LayerGlobal)
	}
}

func TestParseMiB(t *testing.T) {
	for size, want := range map[string]int{"": 0, "512": 512, "512m": 512, "1.5 GiB": 1536, "1k": 1} {
		same(t, must(ParseMiB(size)), want)
	}
	_, err := ParseMiB("-1g")
	fails(t, err, "not a size")
}
