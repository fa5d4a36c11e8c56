package schema

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Loop is what `agentbox ralph` and `agentbox run` take from the keys of swamp-dev/agentbox.
type Loop struct {
	Agent struct {
		Name string `yaml:"name" doc:"the name of an agent, such as claude"`
	} `yaml:"agent" doc:"The agent of agentbox run and agentbox ralph"`
	Docker struct {
		Image     string `yaml:"image" doc:"Not used: see defaults.box.image"`
		Network   string `yaml:"network" doc:"Only none has an effect, since a repository cannot open the network"`
		Resources struct {
			MemoryMiB int    `yaml:"memory" form:"mib" doc:"Memory limit, such as 4g"`
			CPUs      string `yaml:"cpus" pattern:"cpus" doc:"CPU limit"`
		} `yaml:"resources" doc:"Limits"`
	} `yaml:"docker" doc:"The box of agentbox run and agentbox ralph"`
	Ralph Ralph `yaml:"ralph" doc:"How agentbox ralph works through a task list"`
}

// Ralph describes a loop.
type Ralph struct {
	MaxIterations int            `yaml:"max_iterations" jsonschema:"minimum=1,maximum=10000,default=10" doc:"Most conversations in one run"`
	PRDFile       string         `yaml:"prd_file" jsonschema:"minLength=1,default=prd.json" doc:"The task list, relative to the project"`
	ProgressFile  string         `yaml:"progress_file" jsonschema:"minLength=1,default=progress.txt" doc:"The log of iterations, relative to the project"`
	AutoCommit    bool           `yaml:"auto_commit" jsonschema:"default=true" doc:"Commit each finished task"`
	StopSignal    string         `yaml:"stop_signal" jsonschema:"minLength=1,default=<promise>COMPLETE</promise>" doc:"What the agent says when it has finished"`
	QualityChecks []QualityCheck `yaml:"quality_checks" doc:"Commands that must succeed in the box"`
}

// QualityCheck is a command that must succeed before a task counts as done.
type QualityCheck struct {
	Name    string `yaml:"name" doc:"What to call it"`
	Command string `yaml:"command" jsonschema:"required,minLength=1" doc:"A script for bash -c"`
}

var loopKeys = []string{"agent", "docker", "ralph"}

// LoadLoop reads a Loop's keys from a project's file.
// No other command uses them, so a mistake in them is reported only here, as Problems.
func LoadLoop(project string) (loop Loop, err error) {
	f, err := Load(project)
	if err != nil {
		return loop, err
	}
	d := newDecoder(FileName)
	d.fillDefaults(reflect.ValueOf(&loop).Elem())
	d.fields(f.loop, reflect.ValueOf(&loop).Elem(), "")
	for key, path := range map[string]string{"ralph.prd_file": loop.Ralph.PRDFile, "ralph.progress_file": loop.Ralph.ProgressFile} {
		if !filepath.IsLocal(path) || slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
			d.reject(key, "must be a file in the project")
		}
	}
	if len(d.problems) > 0 {
		return loop, d.problems.sorted()
	}
	return loop, nil
}
