package sim

// Cloud is what tests that hold for every vendor need of a simulator.
type Cloud interface {
	// Env has the variables that lead agentbox to the simulator, with a valid token.
	Env() map[string]string
	// Billed names each resource that exists: machines, snapshots, keys, firewalls.
	Billed() []string
	// Faults stands in front of the vendor's API.
	Faults() *Faults
	// Wire carries the connections to the machines.
	Wire() *Wire
}
