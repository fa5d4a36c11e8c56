package guest

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agentbox/internal/agent"
	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// privateHomeFiles hold conversations, the agents' logins and who the box's user is.
var privateHomeFiles = []string{
	".claude", ".claude.json*", ".cache/claude*", ".codex", ".agents", ".config/opencode", ".local/share/opencode", ".local/state/opencode",
	"agentbox-plan.md", ".aider*", ".gemini", ".config/amp", ".local/share/amp",
	".config/git/config", ".*_history",
}

// conversationPaths are the files and folders in which the agents keep their conversations.
func conversationPaths() []string {
	paths := []string{link.Home + "/agentbox-plan.md"}
	for _, a := range agent.All {
		for _, name := range a.ConversationFiles {
			paths = append(paths, link.Home+"/"+name)
		}
	}
	return paths
}

// privatePaths lists what a checkpoint leaves out, outside the workspace's own list.
func privatePaths(ctx context.Context, _ link.None) ([][]byte, error) {
	carried, err := readOptional(carriedFile)
	if err != nil {
		return nil, err
	}
	paths, err := renderedPaths()
	if err != nil {
		return nil, err
	}
	piped, err := pipedPaths(ctx)
	if err != nil {
		return nil, err
	}
	paths = slices.Concat(paths, piped, git.Split(string(carried), 0), loginPaths(link.Home))
	patterns := []string{"/tmp/*", "/var/tmp/*", link.LogDir + "/*", link.RunDir}
	for _, name := range privateHomeFiles {
		patterns = append(patterns, link.Home+"/"+name)
	}
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		paths = append(paths, matches...)
	}
	raw := make([][]byte, len(paths))
	for i, path := range paths {
		raw[i] = []byte(path)
	}
	return raw, nil
}

func newCheckpoint() *cobra.Command {
	var request guestapi.CheckpointRequest
	cmd := &cobra.Command{
		Use:     "checkpoint",
		Short:   "Ask the host to keep this box's installed state for new boxes",
		Example: "  agentbox-ctl checkpoint --name deps",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return askHost(cmd.Context(), guestapi.CheckpointRoute, request, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&request.Name, "name", "", "name of the checkpoint")
	cmd.Flags().Bool("set-default", false, "accepted, but only the user can choose the default, on the host")
	return cmd
}
