package guestapi

import "agentbox/internal/link"

const (
	// PlaceAgentFiles writes the AgentFiles on its stream into the workspace, and hides them from git.
	// It returns the paths at which the box keeps its own version, though the host's is new to it.
	PlaceAgentFiles link.Op[link.None, []string] = "place-agent-files"
	// ChangedAgentFiles names those of them that the box has changed, and the ignored instructions that it has added.
	ChangedAgentFiles link.Op[link.None, []string] = "changed-agent-files"
	// ReadMemory reads an agent's memory of the project. Its argument is the folder, relative to the box's home.
	ReadMemory link.Op[string, Memory] = "read-memory"
)

// AgentFiles are the project's instructions, skills and settings for agents that git ignores.
type AgentFiles struct {
	// Files have paths that are relative to the workspace.
	Files []File `json:"files"`
	// Replace is set for a new workspace, in which any file at such a path is left over from a checkpoint.
	Replace bool `json:"replace,omitempty"`
}

// Memory is the notes that an agent keeps about a project. Its maps go from a name in the folder to the content.
type Memory struct {
	Files map[string]string `json:"files"`
	// Base is the content of the MemoryBase, if the folder has one.
	Base map[string]string `json:"base"`
	// Skipped has a line for each file that was not read, with the reason.
	Skipped []string `json:"skipped,omitempty"`
}

// MemoryBase is what the host and the box last had in common. It tells the changes of one from those of the other.
type MemoryBase struct {
	Version int               `json:"version"`
	Files   map[string]string `json:"files"`
}

// MemoryBasePath names the file beside a memory folder that holds its MemoryBase.
func MemoryBasePath(folder string) string { return folder + "-base.json" }
