package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"agentbox/internal/link"
	"agentbox/internal/ondisk"
)

// followPause is how often a job's output is looked at while there is none.
const followPause = 20 * time.Millisecond

// jobOutputDir holds what jobs print until the host has it. It is on disk, whereas RunDir may be in memory.
const jobOutputDir = link.LogDir + "/jobs"

// jobScript runs a job in the folder of files that $0 names, and leaves its exit code there.
const jobScript = `echo $$ >"$0/pid"; trap : TERM; "$@" >>"$0/1" 2>>"$0/2"; echo $? >"$0/ending"; mv "$0/ending" "$0/code"`

// newJob starts or follows a command whose life and output do not depend on the link.
func newJob() *cobra.Command {
	var offsets []int64
	var stop, discard bool
	cmd := &cobra.Command{Use: "job ID [-- command]", Hidden: true, Args: cobra.MinimumNArgs(1)}
	cmd.Flags().Int64SliceVar(&offsets, "from", []int64{0, 0}, "how much of each output has been seen")
	cmd.Flags().BoolVar(&stop, "stop", false, "end the job")
	cmd.Flags().BoolVar(&discard, "discard", false, "remove the job's output")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir := filepath.Join(link.RunDir, "job-"+args[0])
		if stop {
			return errors.Join(stopJob(dir), os.RemoveAll(outputDir(dir)))
		}
		if discard {
			return os.RemoveAll(outputDir(dir))
		}
		if err := startJob(dir, args[1:]); err != nil {
			return err
		}
		code, err := followJob(dir, offsets)
		if err == nil {
			os.Exit(code)
		}
		return err
	}
	return cmd
}

// startJob, without a command, only checks that the job has been started before.
func startJob(dir string, args []string) error {
	if len(args) == 0 && !fileExists(dir) {
		return errors.New("the box was restarted, which ended the command")
	} else if len(args) == 0 {
		return nil
	}
	if err := makeJobFiles(dir); err != nil {
		return err
	}
	cmd := exec.Command("bash", append([]string{"-c", jobScript, dir}, args...)...)
	cmd.Stdin = os.Stdin
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // Its files tell how it ended.
	return nil
}

func outputDir(jobDir string) string { return filepath.Join(jobOutputDir, filepath.Base(jobDir)) }

// makeJobFiles makes a job's folder, in which 1 and 2 are links to its output.
func makeJobFiles(dir string) error {
	// A restart has ended these jobs, and no one has read their output to its end.
	earlier, _ := os.ReadDir(jobOutputDir) // The first job finds no such folder.
	for _, output := range earlier {
		if job := filepath.Join(link.RunDir, output.Name()); !fileExists(job) {
			ondisk.Discard(outputDir(job))
		}
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), os.MkdirAll(outputDir(dir), 0o700)); err != nil {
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

func jobDirs() []string {
	dirs, _ := filepath.Glob(link.RunDir + "/job-*") // The pattern is well formed.
	return dirs
}

func stopJob(dir string) error {
	pid, err := readNumber(dir + "/pid")
	if err != nil || fileExists(dir+"/code") {
		return err
	}
	return syscall.Kill(-pid, syscall.SIGTERM)
}

func followJob(dir string, offsets []int64) (int, error) {
	for ; ; time.Sleep(followPause) {
		// The code is read first, so that all output from before the end is sent.
		code, running := readNumber(dir + "/code")
		for i, to := range []io.Writer{os.Stdout, os.Stderr} {
			n, err := copyFrom(fmt.Sprint(dir, "/", i+1), offsets[i], to)
			offsets[i] += n
			if err != nil {
				return 0, err
			}
		}
		if running == nil {
			return code, nil
		}
		if pid, err := readNumber(dir + "/pid"); err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) && !fileExists(dir+"/code") {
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
