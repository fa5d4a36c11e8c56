package guest

import (
	"context"
	"path/filepath"
	"slices"

	"agentbox/guest/internal/rendered"
	"agentbox/internal/agent"
	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/ondisk"
	"agentbox/internal/text"
)

// privateHomeFiles are patterns for the user's identity and history, and for the files of agents that are not in agent.All.
var privateHomeFiles = []string{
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

// privatePaths lists what a checkpoint must leave out. The workspace lists its own private files separately.
func privatePaths(ctx context.Context, _ link.None) ([][]byte, error) {
	carried, err := ondisk.ReadOptional(carriedFile)
	if err != nil {
		return nil, err
	}
	paths, err := rendered.Paths()
	if err != nil {
		return nil, err
	}
	piped, err := rendered.FindPiped(ctx)
	if err != nil {
		return nil, err
	}
	paths = slices.Concat(paths, piped, git.Split(string(carried), 0), loginPaths(link.Home),
		globIn(link.Home, privateHomeFiles...), globIn("/", "/tmp/*", "/var/tmp/*", link.LogDir+"/*", link.RunDir))
	for _, a := range agent.All {
		paths = append(paths, globIn(link.Home, a.PrivateFiles...)...)
	}
	return text.Convert[[]byte](paths), nil
}

// globIn returns the paths below dir that match any of the patterns.
func globIn(dir string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(dir, pattern)) // The patterns are well formed.
		paths = append(paths, matches...)
	}
	return paths
}
