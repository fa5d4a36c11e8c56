// Package job runs commands that outlive the link. A job's pid, output and exit code are files in its folder, so the
// host can disconnect and resume reading later.
package job

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// pollInterval is how often Follow checks for new output.
const pollInterval = 20 * time.Millisecond

// outputRoot holds the jobs' output until the host has read it. It is on disk, whereas RunDir may be in memory.
const outputRoot = link.LogDir + "/jobs"

// script runs a job, and writes its pid, output and exit code to the folder $0.
const script = `echo $$ >"$0/pid"; trap : TERM; "$@" >>"$0/1" 2>>"$0/2"; echo $? >"$0/ending"; mv "$0/ending" "$0/code"`

// Dir returns the folder of the job with this id.
func Dir(id string) string { return filepath.Join(link.RunDir, "job-"+id) }

// Start runs a command as the job in dir. With no command, it only checks that the job was started earlier.
func Start(dir string, args []string) error {
	if len(args) == 0 && !ondisk.Exists(dir) {
		return errors.New("the box was restarted, which ended the command")
	} else if len(args) == 0 {
		return nil
	}
	if err := makeFiles(dir); err != nil {
		return err
	}
	cmd := exec.Command("bash", append([]string{"-c", script, dir}, args...)...)
	cmd.Stdin = os.Stdin
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // The exit code is in the job's folder.
	return nil
}

func outputDir(jobDir string) string { return filepath.Join(outputRoot, filepath.Base(jobDir)) }

// makeFiles creates a job's folder, in which 1 and 2 are symbolic links to its output files.
func makeFiles(dir string) error {
	// Delete the unread output of jobs that a restart of the box killed.
	earlier, _ := os.ReadDir(outputRoot) // The first job finds no such folder.
	for _, output := range earlier {
		if job := filepath.Join(link.RunDir, output.Name()); !ondisk.Exists(job) {
			ondisk.Discard(outputDir(job))
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.MkdirAll(outputDir(dir), 0o700); err != nil {
		return err
	}
	for _, name := range []string{"1", "2"} {
		file := filepath.Join(outputDir(dir), name)
		if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Symlink(file, filepath.Join(dir, name))); err != nil {
			return err
		}
	}
	return nil
}

// All returns the folder of every job since the box started.
func All() []string {
	dirs, _ := filepath.Glob(Dir("*")) // The pattern is well formed.
	return dirs
}

// DiscardOutput deletes what a job has printed.
func DiscardOutput(dir string) error { return os.RemoveAll(outputDir(dir)) }

// PID returns the process that runs a job.
func PID(dir string) (int, error) { return readNumber(dir + "/pid") }

// ExitTime returns when a job exited. It fails if the job has not, or was killed.
func ExitTime(dir string) (time.Time, error) {
	info, err := os.Stat(dir + "/code")
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// Stop sends SIGTERM to a job that is still running.
func Stop(dir string) error {
	pid, err := PID(dir)
	if err != nil || ondisk.Exists(dir+"/code") {
		return err
	}
	return syscall.Kill(-pid, syscall.SIGTERM)
}

// Follow copies a job's two outputs from the given offsets to the caller's, and returns its exit code.
func Follow(dir string, offsets []int64) (int, error) {
	for ; ; time.Sleep(pollInterval) {
		// Read the exit code first, so that all output from before the exit is copied.
		code, codeErr := readNumber(dir + "/code")
		for i, to := range []io.Writer{os.Stdout, os.Stderr} {
			n, err := copyFrom(fmt.Sprint(dir, "/", i+1), offsets[i], to)
			offsets[i] += n
			if err != nil {
				return 0, err
			}
		}
		if codeErr == nil {
			return code, nil
		}
		pid, err := PID(dir)
		gone := err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
		if gone && !ondisk.Exists(dir+"/code") {
			return 0, errors.New("the command was killed")
		}
	}
}

func copyFrom(name string, offset int64, to io.Writer) (int64, error) {
	file, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return io.Copy(to, io.NewSectionReader(file, offset, 1<<62))
}

func readNumber(name string) (int, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(content)))
}
