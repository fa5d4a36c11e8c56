package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"agentbox/internal/link"
)

// systemFolders are the host's programs and libraries, which every machine sees read-only.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"}

// sandbox collects the arguments for one run of bubblewrap.
type sandbox struct {
	bwrap   string
	options []string
	env     []string
	// mounts and files are applied after the options, in that order.
	mounts []mount
	files  []file
}

// mount is a bind mount of a host path that an unprivileged user may be unable to reach.
type mount struct{ option, source, target string }

// file is generated content, which lives in the sandbox's memory.
type file struct{ path, content string }

// newSandbox has namespaces of its own, the system folders, and nothing else.
func newSandbox() (*sandbox, error) {
	bwrap, err := findBubblewrap()
	if err != nil {
		return nil, err
	}
	s := &sandbox{bwrap: bwrap, env: []string{
		"PATH=" + programsBin + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"HOME=" + link.Home, "USER=" + link.User, "LOGNAME=" + link.User, "LANG=C.UTF-8",
	}}
	id := strconv.Itoa(link.UID)
	s.option("--unshare-all", "--unshare-user", "--uid", id, "--gid", id, "--new-session", "--as-pid-1")
	s.option("--proc", "/proc", "--dev", "/dev", "--chdir", "/")
	for _, folder := range systemFolders {
		switch target, err := os.Readlink(folder); {
		case err == nil:
			s.option("--symlink", target, folder)
		case !errors.Is(err, fs.ErrNotExist):
			s.option("--ro-bind", folder, folder)
		}
	}
	return s, nil
}

func (s *sandbox) option(words ...string) { s.options = append(s.options, words...) }

func (s *sandbox) bind(option, source, target string) {
	s.mounts = append(s.mounts, mount{option: option, source: source, target: target})
}

func (s *sandbox) write(path, content string) {
	s.files = append(s.files, file{path: path, content: content})
}

// start runs command in the sandbox, in a session of its own. The caller has set cmd's streams and
// extra files, and waits for it.
func (s *sandbox) start(cmd *exec.Cmd, command ...string) error {
	var fileOptions []string
	for _, f := range s.files {
		content, err := memoryFile(f.content)
		if err != nil {
			return fmt.Errorf("generate %s: %w", f.path, err)
		}
		defer content.Close()
		const firstExtraFD = 3
		fileOptions = append(fileOptions, "--perms", "0644", "--file", strconv.Itoa(firstExtraFD+len(cmd.ExtraFiles)), f.path)
		cmd.ExtraFiles = append(cmd.ExtraFiles, content)
	}
	cmd.Path = s.bwrap
	cmd.Dir = "/"
	cmd.Env = s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}

	return onTempThread(func() (err error) {
		if err := dropInherited(); err != nil {
			return err
		}
		mounts := s.mounts
		if startedByRoot() {
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: unprivilegedID, Gid: unprivilegedID}
			if mounts, err = stage(mounts); err != nil {
				return err
			}
		}
		cmd.Args = append([]string{"bwrap"}, s.options...)
		for _, m := range mounts {
			cmd.Args = append(cmd.Args, m.option, m.source, m.target)
		}
		cmd.Args = slices.Concat(cmd.Args, fileOptions, []string{"--remount-ro", "/", "--"}, command)
		return cmd.Start()
	})
}

func memoryFile(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate("agentbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	f := os.NewFile(uintptr(fd), "memory file")
	if _, err := f.WriteAt([]byte(content), 0); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
