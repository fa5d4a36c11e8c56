package ctl

import (
	"errors"

	"github.com/spf13/cobra"

	"agentbox/guest/internal/job"
	"agentbox/guest/session"
)

// newJob returns the command with which the host starts, follows and stops a job.
func newJob() *cobra.Command {
	var offsets []int64
	var stop, discard bool
	cmd := &cobra.Command{Use: "job ID [-- command]", Hidden: true, Args: cobra.MinimumNArgs(1)}
	cmd.Flags().Int64SliceVar(&offsets, "from", []int64{0, 0}, "how much of each output has been seen")
	cmd.Flags().BoolVar(&stop, "stop", false, "end the job")
	cmd.Flags().BoolVar(&discard, "discard", false, "remove the job's output")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir := job.Dir(args[0])
		if stop {
			return errors.Join(job.Stop(dir), job.DiscardOutput(dir))
		}
		if discard {
			return job.DiscardOutput(dir)
		}
		if err := job.Start(dir, args[1:]); err != nil {
			return err
		}
		return exitWith(job.Follow(dir, offsets))
	}
	return cmd
}

// newHeadless returns the command with which a job runs an agent.
func newHeadless() *cobra.Command {
	return &cobra.Command{
		Use:    "headless -- AGENT command",
		Hidden: true,
		Args:   cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return exitWith(session.RunHeadless(cmd.Context(), args[0], args[1:]))
		},
	}
}
