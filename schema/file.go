// Package schema reads agentbox.yaml and the user's settings: their types, validation and JSON Schema.
//
// The types' tags drive both the parser and the JSON Schema: yaml names the key, jsonschema gives its limits and default,
// pattern names an entry of textPatterns, form names a syntax that its Go type does not imply, and doc describes it.
package schema

import "io/fs"

// FileName is the project file, at the top of the project.
const FileName = "agentbox.yaml"

// File is a valid agentbox.yaml, with every default filled in.
type File struct {
	Tasks        map[string]Task    `yaml:"tasks" doc:"Commands that run to their end when a box starts"`
	Services     map[string]Service `yaml:"services" doc:"Programs that keep running"`
	Carry        []Carry            `yaml:"carry" doc:"Files of the host to copy into each box, once approved"`
	Replacements map[string][]Rule  `yaml:"replacements" doc:"Named lists of rules, for carry and agentbox-ctl render"`
	// Notices has a line for each group of settings in the file that agentbox ignores.
	Notices []string `yaml:"-"`
	// Exists is false when the project has no file.
	Exists bool `yaml:"-"`

	defaults layer
	loop     []entry
}

// Unit is what tasks and services have in common.
type Unit struct {
	// Command is the program and its arguments. A string in the file becomes bash -c.
	Command []string `yaml:"command" form:"command" doc:"A script for bash -c, or a program and its arguments"`
	// Cwd is absolute, or relative to the workspace. Empty is the workspace itself.
	Cwd   string            `yaml:"cwd" doc:"Folder to run in: absolute, or relative to /workspace"`
	Env   map[string]string `yaml:"env" form:"env" doc:"Variables, taken exactly as written"`
	Needs []string          `yaml:"needs" doc:"Tasks that must be done, and services that must be ready, first"`
}

// Task runs to its end.
type Task struct {
	Unit
	// RunOnce is nil for a task that runs at every start.
	RunOnce *RunOnce `yaml:"run_once" form:"once" doc:"Skip the task if this command has succeeded before, or if a check passes"`
}

// RunOnce skips a task when Check succeeds or, without one, when the same command has succeeded before.
type RunOnce struct {
	Check []string `yaml:"check" form:"command" jsonschema:"required" doc:"Exits 0 when the task has nothing to do"`
}

// Service keeps running. It has a Command or an Image.
type Service struct {
	Unit
	Image     *Image `yaml:"image" form:"image" doc:"A container to run in the box's own engine, instead of a command"`
	Autostart bool   `yaml:"autostart" jsonschema:"default=true" doc:"Start with the box"`
	// Restart is on-failure, always or never.
	Restart   string  `yaml:"restart" jsonschema:"enum=on-failure,enum=always,enum=never,default=on-failure" doc:"Which exits lead to a new start"`
	Backoff   Backoff `yaml:"backoff" doc:"The pauses between restarts"`
	ReadyWhen *Probe  `yaml:"ready_when" doc:"How to tell that the service is ready: one of port, http and log_match"`
	Expose    *Expose `yaml:"expose" doc:"Makes this the one service that agentbox url opens"`

	IDE struct{} `yaml:"ide" form:"ignored" json:"-" doc:"Editor hints, which agentbox does not read"`
}

// Image is a container in the box's own engine.
type Image struct {
	Name          string            `yaml:"name" jsonschema:"required" pattern:"image" doc:"An image reference, such as postgres:17"`
	Ports         []string          `yaml:"ports" form:"ports" doc:"Ports to publish in the box, as PORT or BOX:CONTAINER"`
	Env           map[string]string `yaml:"env" form:"env" doc:"The container's variables"`
	Args          []string          `yaml:"args" form:"words" doc:"Arguments for the image, split into words as a shell would"`
	ContainerName string            `yaml:"container_name" pattern:"container" doc:"The service's name unless given"`
}

// Backoff spaces out restarts.
type Backoff struct {
	InitialMs int     `yaml:"initial_ms" jsonschema:"minimum=0,maximum=2147483647,default=500" doc:"The first pause"`
	MaxMs     int     `yaml:"max_ms" jsonschema:"minimum=0,maximum=2147483647,default=30000" doc:"The longest pause"`
	Factor    float64 `yaml:"factor" jsonschema:"minimum=1,default=2" doc:"How much each pause grows"`
}

// Probe tells when a service is ready. One of Port, HTTP and LogMatch is set.
type Probe struct {
	Port int    `yaml:"port" jsonschema:"minimum=1,maximum=65535" doc:"Ready once this TCP port accepts a connection"`
	Host string `yaml:"host" jsonschema:"minLength=1,default=127.0.0.1" doc:"Where the port is"`
	HTTP string `yaml:"http" pattern:"url" doc:"Ready once this URL answers a GET"`
	// ExpectStatus is 0 for any 2xx.
	ExpectStatus int `yaml:"expect_status" jsonschema:"minimum=100,maximum=599" doc:"The answer to wait for; any 2xx unless given"`
	// LogMatch is in the syntax of package regexp.
	LogMatch string `yaml:"log_match" jsonschema:"minLength=1" doc:"Ready once a line of output matches this regular expression"`

	IntervalMs     int `yaml:"interval_ms" jsonschema:"minimum=1,maximum=2147483647,default=500" doc:"Time between tries"`
	InitialDelayMs int `yaml:"initial_delay_ms" jsonschema:"minimum=0,maximum=2147483647,default=0" doc:"Time before the first try"`
	TimeoutMs      int `yaml:"timeout_ms" jsonschema:"minimum=1,maximum=2147483647,default=60000" doc:"Time until on_timeout applies"`
	// OnTimeout is kill or mark_unhealthy.
	OnTimeout string `yaml:"on_timeout" jsonschema:"enum=kill,enum=mark_unhealthy,default=kill" doc:"Whether a service that is late is ended, or left running"`
}

// Expose makes a service the one that `agentbox url` opens.
type Expose struct {
	Port int `yaml:"port" jsonschema:"required,minimum=1,maximum=65535" doc:"The port that the service listens on"`
	// As can only be 80, so nothing reads it.
	As int `yaml:"as" jsonschema:"minimum=80,maximum=80" json:"-" doc:"80, or left out"`
}

// Carry is a host file or folder to copy into each box.
type Carry struct {
	// Src starts with /, ~/ or ./ and is on the host.
	Src string `yaml:"src" jsonschema:"required" doc:"On the host: starts with /, ~/ or ./ (the project)"`
	// Dest starts with / or ~/ and is in the box.
	Dest string `yaml:"dest" doc:"In the box: starts with / or ~/. The same as src unless given"`
	// Mode is 0 to keep the source's.
	Mode fs.FileMode `yaml:"mode" form:"mode" doc:"Permissions of the copy, such as 0o600"`
	// User is the uid that owns the copy.
	User        int      `yaml:"user" jsonschema:"minimum=0,maximum=65535,default=1000" doc:"The uid that owns the copy"`
	Exclude     []string `yaml:"exclude" doc:"Names or patterns to leave out of a folder"`
	Optional    bool     `yaml:"optional" doc:"Go on if src is missing"`
	ReplaceEnvs bool     `yaml:"replaceEnvs" doc:"Expand {{AGENTBOX_...}} placeholders in the file"`
	Replace     []Rule   `yaml:"replace" doc:"Rules to apply to the file"`
	// Rules name lists in File.Replacements.
	Rules []string `yaml:"rules" doc:"Lists under replacements to apply to the file"`
}

// Rule replaces text in a carried or rendered file.
type Rule struct {
	From  string `yaml:"from" jsonschema:"required,minLength=1" doc:"The text to find"`
	To    string `yaml:"to" jsonschema:"required" doc:"What takes its place; may hold placeholders and, with regex, $1"`
	Regex bool   `yaml:"regex" doc:"Read from as a regular expression"`
	Flags string `yaml:"flags" doc:"The expression's flags, as in JavaScript; g unless given"`
}
