package ctl

import (
	"github.com/spf13/cobra"

	"agentbox/internal/guestapi"
)

func newCheckpoint() *cobra.Command {
	var request guestapi.CheckpointRequest
	cmd := &cobra.Command{
		Use:     "checkpoint",
		Short:   "Ask the host to save this box's installed state for new boxes",
		Example: "  agentbox-ctl checkpoint --name deps",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return postToRelay(cmd.Context(), guestapi.CheckpointRoute, request, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "name of the checkpoint")
	cmd.Flags().Bool("set-default", false, "accepted, but only the user can choose the default, on the host")
	return cmd
}
