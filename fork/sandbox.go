package fork

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"agentbox/internal/agent"
	"agentbox/internal/ondisk"
)

// CheckAccess fails, and says how to go on, if a sandbox keeps this process from writing to the folders or from using
// sockets. It tries each, because the agents set their sandbox's variables also for a command that runs outside it.
func CheckAccess(relaySocket string, folders ...string) error {
	for _, dir := range append(folders, os.TempDir()) {
		if isDenied(tryWriting(dir)) {
			return sandboxError("write to " + dir)
		}
	}
	if isDenied(tryListening()) {
		return sandboxError("use the network")
	}
	if isDenied(tryDialling(relaySocket)) {
		return sandboxError("connect to " + relaySocket)
	}
	return nil
}

// ExplainDenial adds how to go on to an error that the calling agent's sandbox may have caused, such as a denied Docker socket.
func ExplainDenial(err error) error {
	if advice := leaveSandbox(); advice != "" && isDenied(err) {
		return fmt.Errorf("%w\nThe agent's sandbox may have denied this. %s", err, advice)
	}
	return err
}

// isDenied matches Linux's sandboxes, which give EROFS, EACCES or EPERM, and that of macOS, which gives EPERM.
func isDenied(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}

func sandboxError(denied string) error {
	if advice := leaveSandbox(); advice != "" {
		return fmt.Errorf("nothing was forked, because this command runs in a sandbox that does not let it %s\n%s", denied, advice)
	}
	return fmt.Errorf("nothing was forked, because this command may not %s\n"+
		"If this shell is in a sandbox, run it outside. Otherwise check the permissions", denied)
}

// leaveSandbox tells the agent that runs this command how to ask for a run outside its sandbox. It is empty if no agent does.
func leaveSandbox() (advice string) {
	for _, a := range agent.All {
		id, called := a.Conversations.Calling()
		if !called {
			continue
		}
		if a.OutsideSandbox != "" {
			advice += fmt.Sprintf("%s: ask the user to approve the same command outside the sandbox, with %s.\n", a.Title, a.OutsideSandbox)
		}
		advice += "If that cannot be asked or is refused, stop, and tell the user to run the command in a terminal of their own"
		if id != "" {
			advice += fmt.Sprintf(". To fork this conversation from there: agentbox fork --agent %s --session %s", a.Name, id)
		}
		return advice
	}
	return ""
}

// tryWriting makes and removes a file in dir, or in the folder that dir would be made in.
func tryWriting(dir string) error {
	for !ondisk.Exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	file, err := os.CreateTemp(dir, ".agentbox-probe")
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func tryListening() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	return listener.Close()
}

func tryDialling(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	return conn.Close()
}
