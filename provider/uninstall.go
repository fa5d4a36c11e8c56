package provider

import "context"

// Uninstaller is a provider that keeps things for its machines outside Config.Dir, such as images and volumes.
type Uninstaller interface {
	// Installed lists them, in the order in which to remove them. They can be removed once the installation has no
	// machine and no snapshot. It leaves out what another installation uses.
	Installed(ctx context.Context) ([]Resource, error)
}

// Resource is one thing that an Uninstaller has made.
type Resource struct {
	// Kind is a lower-case word, such as "image" or "volume".
	Kind, Name string
	Remove     func(context.Context) error
}
