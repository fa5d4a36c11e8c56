package queue

import (
	_ "embed"
)

// What `agentbox init --ralph` writes.
var (
	// StarterPRD is a task list to edit.
	//go:embed starter_prd.json
	StarterPRD []byte
	// StarterKeys are for agentbox.yaml.
	//go:embed starter_keys.yaml
	StarterKeys []byte
)
