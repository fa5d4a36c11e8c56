//go:build e2e

package local

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
	"agentbox/provider/providertest"
)

func TestMachineSeesNothingOfTheHosts(t *testing.T) {
	in := subject(t).Install(t)
	t.Setenv("HOST_SECRET", "made-up")
	m := in.New(provider.Spec{})

	m.Prints("grep -ls HOST_SECRET /proc/[0-9]*/environ || true", "")
	m.Prints("ls /home /var /run", "/home:\nvscode\n\n/run:\nagentbox\n\n/var:\nlib\nlog\ntmp")
	m.Prints(fmt.Sprintf("ls -d /root /sys /etc/shadow /etc/ssh /etc/ssl/private /etc/resolv.conf %q 2>/dev/null || true", in.Config.Dir), "")
	m.Prints("cut -d: -f1 /etc/passwd", "root\nvscode\nnobody")
	// The one socket in sight is the guest's own, on the machine's tmpfs.
	m.Prints("find / -type s -not -path /run/agentbox/control.sock -not -path '/proc/*' -not -path '/usr/*' -not -path '/nix/*' 2>/dev/null || true", "")
	m.Prints(`awk '$2 == "/" || $2 == "/usr" {print substr($4, 1, 2)}' /proc/mounts`, "ro\nro")
	m.Prints(`awk '/^(NoNewPrivs|CapEff):/ {print $2}' /proc/self/status`, "0000000000000000\n1")

	for _, namespace := range []string{"cgroup", "ipc", "mnt", "net", "pid", "user", "uts"} {
		hosts, err := os.Readlink("/proc/self/ns/" + namespace)
		want.OK(t, err)
		if m.Sh("readlink /proc/self/ns/"+namespace) == hosts {
			t.Errorf("the machine shares the host's %s namespace", namespace)
		}
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	want.OK(t, err)
	defer listener.Close()
	m.Prints("(: </dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1)+") || echo refused", "refused")
}

func TestMachineNeverRunsAsRoot(t *testing.T) {
	in := subject(t).Install(t)
	m := in.New(provider.Spec{})
	m.Sh("touch file")
	info, err := os.Stat(filepath.Join(in.Config.Dir, m.ID, "workspace", "file"))
	want.OK(t, err)
	if owner := info.Sys().(*syscall.Stat_t); owner.Uid == 0 || (startedByRoot() && owner.Gid == 0) {
		t.Errorf("the machine's files belong to %d:%d", owner.Uid, owner.Gid)
	}
}

func TestMachineOutlivesItsStarterAndKeepsNoneOfItsFiles(t *testing.T) {
	s := subject(t)
	in := s.Install(t)
	m := in.Machine(providertest.NewID())
	reader, writer, err := os.Pipe()
	want.OK(t, err)
	defer reader.Close()

	starter := exec.Command(os.Args[0])
	starter.Env = []string{"PATH=" + os.Getenv("PATH"), guestVariable + "=" + s.Guest, createVariable + "=" + filepath.Join(in.Config.Dir, m.ID)}
	// The pipe's number lies above those that the sandbox is given.
	starter.ExtraFiles = append(make([]*os.File, 40), writer)
	starter.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if output, err := starter.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	want.OK(t, writer.Close())
	if err := syscall.Kill(-starter.Process.Pid, 0); err == nil {
		t.Error("the machine is in its starter's process group, where Ctrl+C would reach it")
	}
	m.Prints("ls /proc/1/fd | grep -x 43 || true", "")
	_, err = io.ReadAll(reader)
	want.OK(t, err)
}

func TestDestroyFollowsNoLink(t *testing.T) {
	in := subject(t).Install(t)
	outside := filepath.Join(t.TempDir(), "outside")
	write(t, outside+"/file", "kept")
	want.OK(t, os.Chmod(outside, 0o750))

	m := in.New(provider.Spec{})
	m.Sh(fmt.Sprintf(`mkdir -p $'odd\xff/locked'; cd odd*; ln -s %q locked/link; chmod 500 locked .; chmod 0 ~`, outside))
	m.Do(in.Destroy, provider.Missing)

	_, err := os.Stat(outside + "/file")
	want.OK(t, err)
	if info, err := os.Stat(outside); err != nil || info.Mode().Perm() != 0o750 {
		t.Errorf("the folder behind the link changed: %v, %v", info, err)
	}
}
