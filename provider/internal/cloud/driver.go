// Package cloud makes a provider of any vendor that rents out Linux machines.
//
// A vendor's package implements Driver: it calls the vendor's API, and knows nothing of the guest. What the vendors
// have in common is here: setting up a stock image, uploading and booting the guest, a link that resumes after a lost
// connection, snapshots without private files, and stored logins.
package cloud

import (
	"context"
	"io"

	"agentbox/provider"
)

// Machines holds the methods of a Driver that Provider exposes unchanged.
type Machines interface {
	Place() string
	Traits() provider.Traits
	Check(ctx context.Context) (string, error)
	// State is that of the machine, whether or not its guest runs.
	State(ctx context.Context, id string) (provider.State, error)
	Stop(ctx context.Context, id string) error
	// Start returns once Driver.Run works, and leaves the guest for Dial to boot.
	Start(ctx context.Context, id string) error
	// Destroy also removes everything that Create made for the machine, even if Create failed midway.
	Destroy(ctx context.Context, id string) error
}

// Driver manages a vendor's machines, by their ids. Methods that provider.Provider also has follow its contract,
// except that the machine has the vendor's stock image. All are safe for concurrent use.
type Driver interface {
	Machines
	// Create returns once Run works. Spec.Snapshot is a name that was given to TakeSnapshot.
	Create(ctx context.Context, spec provider.Spec) error
	// List includes the ids for which only one resource, such as a firewall, is left.
	List(ctx context.Context) ([]string, error)

	// Run runs a bash script of at most 64 KiB as root, and returns what it printed, with standard error mixed in.
	// Another exit code than 0 is an error.
	Run(ctx context.Context, id, script string) (string, error)
	// Upload writes a file in /tmp. Any user may own it.
	Upload(ctx context.Context, id, path string, content []byte) error
	// Open starts a program as root, and returns its standard input and output, which outlive ctx. They may be
	// a terminal that echoes and alters bytes until the program has changed that. It fails unless the machine runs.
	Open(ctx context.Context, id string, argv []string) (io.ReadWriteCloser, error)

	// TakeSnapshot copies the whole disk of a running machine, and returns once machines can start from the copy. The
	// name is up to 24 lower-case letters, digits and dashes. The machine may be left stopped.
	TakeSnapshot(ctx context.Context, id, name string) error
	// Snapshots lists the names of this installation's snapshots, unfinished ones too.
	Snapshots(ctx context.Context) ([]string, error)
	DeleteSnapshot(ctx context.Context, name string) error
}
