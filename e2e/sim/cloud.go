package sim

// Cloud is what a test that runs against every vendor needs from a simulator.
type Cloud interface {
	// Env returns the variables that point agentbox at the simulator, with a valid token.
	Env() map[string]string
	// Billed names each resource that exists: machines, snapshots, keys, firewalls.
	Billed() []string
	// Faults injects faults into the vendor's API.
	Faults() *Faults
	// Wire carries the connections to the machines.
	Wire() *Wire
}
