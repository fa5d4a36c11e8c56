// Package schema reads agentbox.yaml and the user's settings: their types, validation and JSON Schema.
package schema

import "io/fs"

// FileName is the project file, at the top of the project.
const FileName = "agentbox.yaml"

// File is a valid agentbox.yaml, with every default filled in.
type File struct {
	Tasks        map[string]Task
	Services     map[string]Service
	Carry        []Carry
	Replacements map[string][]Rule
	// Notices name what the file sets and agentbox does not have, one line each.
	Notices []string
	// Exists is false when the project has no file.
	Exists bool
}

// Unit is what tasks and services have in common.
type Unit struct {
	// Command is the program and its arguments. A string in the file becomes bash -c.
	Command []string
	// Cwd is absolute, or relative to the workspace.
	Cwd   string
	Env   map[string]string
	Needs []string
}

// Task runs to its end.
type Task struct {
	Unit
	// RunOnce is nil for a task that runs at every start.
	RunOnce *RunOnce
}

// RunOnce skips a task when Check succeeds or, without one, when the same command has succeeded before.
type RunOnce struct {
	Check []string
}

// Service keeps running. It has a Command or an Image.
type Service struct {
	Unit
	Image     *Image
	Autostart bool
	// Restart is on-failure, always or never.
	Restart   string
	Backoff   Backoff
	ReadyWhen *Probe
	Expose    *Expose
}

// Image is a container in the box's own engine.
type Image struct {
	Name          string
	Ports         []string
	Env           map[string]string
	Args          []string
	ContainerName string
}

// Backoff spaces out restarts.
type Backoff struct {
	InitialMs, MaxMs int
	Factor           float64
}

// Probe tells when a service is ready. One of Port, HTTP and LogMatch is set.
type Probe struct {
	Port int
	Host string
	HTTP string
	// ExpectStatus is 0 for any 2xx.
	ExpectStatus int
	LogMatch     string

	IntervalMs, InitialDelayMs, TimeoutMs int
	// OnTimeout is kill or mark_unhealthy.
	OnTimeout string
}

// Expose makes a service the one that `agentbox url` opens.
type Expose struct {
	Port int
}

// Carry is a host file or folder to copy into each box.
type Carry struct {
	// Src starts with /, ~/ or ./ and is on the host.
	Src string
	// Dest starts with / or ~/ and is in the box.
	Dest string
	// Mode is 0 to keep the source's.
	Mode fs.FileMode
	// User is the uid that owns the copy.
	User        int
	Exclude     []string
	Optional    bool
	ReplaceEnvs bool
	Replace     []Rule
	// Rules name lists in File.Replacements.
	Rules []string
}

// Rule replaces text in a carried or rendered file.
type Rule struct {
	From, To string
	Regex    bool
	Flags    string
}
