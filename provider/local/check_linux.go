package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"agentbox/provider/internal/outage"
)

// namespaceSwitches are the kernel settings that can deny user namespaces to ordinary users.
var namespaceSwitches = []struct{ name, off, advice string }{
	{name: "kernel.apparmor_restrict_unprivileged_userns", off: "1",
		advice: "AppArmor restricts user namespaces: give bwrap a profile that allows them, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"},
	{name: "kernel.unprivileged_userns_clone", off: "0", advice: "user namespaces are off: run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
	{name: "user.max_user_namespaces", off: "0", advice: "user namespaces are off: run `sudo sysctl user.max_user_namespaces=15000`"},
}

// Check runs a real sandbox, since an installed bubblewrap may still be denied its namespaces.
func (h *host) Check(ctx context.Context) (string, error) {
	box, err := newSandbox()
	if err != nil {
		return "", err
	}
	box.addEtc("agentbox")

	var output strings.Builder
	trial := &exec.Cmd{Stdout: &output, Stderr: &output, WaitDelay: time.Second}
	if err = box.start(trial, "/bin/sh", "-c", "exit"); err == nil {
		// Kill the group: bubblewrap's child waits forever if its parent dies before the sandbox is set up.
		defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-trial.Process.Pid, syscall.SIGKILL) })()
		err = trial.Wait()
	}
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		if message := strings.TrimSpace(output.String()); message != "" {
			err = errors.New(message)
		}
		return "", outage.Mark(fmt.Errorf("bubblewrap cannot make a sandbox (%w): %s", err, namespaceAdvice()))
	}

	version, err := exec.CommandContext(ctx, box.bwrap, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("ask %s for its version: %w", box.bwrap, err)
	}
	return fmt.Sprintf("%s at %s", strings.TrimSpace(string(version)), box.bwrap), nil
}

func findBubblewrap() (string, error) {
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", outage.Mark(errors.New("the local provider needs bubblewrap, and bwrap is not on PATH: " +
			"run `sudo apt install bubblewrap`, or your system's equivalent"))
	}
	return filepath.EvalSymlinks(path)
}

func namespaceAdvice() string {
	for _, setting := range namespaceSwitches {
		value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(setting.name, ".", "/"))
		if err == nil && strings.TrimSpace(string(value)) == setting.off {
			return setting.advice
		}
	}
	return "it needs user namespaces, which containers usually forbid: run agentbox outside one, or pass --provider docker"
}
