// Package agent knows how each coding agent is started, and which model APIs there are.
package agent

import (
	"encoding/json"
	"fmt"
	"slices"

	"agentbox/internal/guestapi"
)

// Agent is one coding agent.
type Agent struct {
	// Name is the agentbox command, the program and the tmux session.
	Name  string
	Title string
	// API is the model API that it calls.
	API API

	// Configure readies a box for it, so that it opens at its prompt and calls the gateway.
	Configure func(Launch) guestapi.Configuration
	// Command is the program and its arguments.
	Command func(Launch) []string
	// Headless reports whether the user's arguments ask for one answer, and no screen.
	Headless func(args []string) bool
	// Ask gives the arguments for a headless run on the prompt that is on its standard input.
	Ask []string
	// Narrate turns a line of that run's output into what to show the user, which may be nothing.
	Narrate func(line []byte) string
}

// Launch describes one start of an agent.
type Launch struct {
	// Dir is the folder in the box that it starts in.
	Dir string
	// Args are the user's own.
	Args []string
	// Credential is the kind that the host has. The box gets a placeholder of that kind.
	Credential Kind
	// KeepPermissions leaves the agent's own permission prompts on.
	KeepPermissions bool
	// Resume carries on the box's last conversation, if it has one.
	Resume bool
}

// All lists the agents.
var All = []Agent{claude}

// Find returns the agent of that name.
func Find(name string) (Agent, error) {
	i := slices.IndexFunc(All, func(a Agent) bool { return a.Name == name })
	if i < 0 {
		return Agent{}, fmt.Errorf("there is no agent named %s", name)
	}
	return All[i], nil
}

// Programs are what a box needs from the host to run the agents, where it has no image.
func Programs() []string {
	programs := []string{"node"}
	for _, a := range All {
		programs = append(programs, a.Name)
	}
	return programs
}

type object = map[string]any

// settings is a JSON file whose other keys are left as they are.
func settings(path string, keys object) guestapi.File {
	content, err := json.Marshal(keys)
	if err != nil {
		panic(err) // The keys are literals of this package.
	}
	return guestapi.File{Path: path, Content: content, Merge: true}
}
