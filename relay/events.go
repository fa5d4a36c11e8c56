package relay

// Event is something that has happened to a box. It has one of the types below.
// A handler must return promptly, unless the type's comment says otherwise.
type Event any

type (
	// Creating means that a command has begun to create the box, or that a new relay has found it half created.
	// If that command dies, the box is abandoned, and the handler has to remove it.
	Creating struct{}

	// Running means that the box has been created, or that a new relay has found it running. It may have no link yet.
	Running struct{}

	// Linked means that a link to the box has opened. The event's context ends with the link.
	// The handler may run until then, and the relay waits for it before it dials again or confirms a release.
	Linked struct{ Box *Box }

	// RefsChanged means that the box has changed refs in the repository at the path Repo.
	RefsChanged struct{ Repo string }

	// TurnChanged means that the box's agent has started or ended a turn.
	TurnChanged struct{}

	// Activity means that a command has opened a stream to the box (Streams is 1) or closed one (Streams is -1).
	Activity struct{ Streams int }

	// Evicted means that the cluster has removed the box's machine. The relay keeps dialing.
	Evicted struct{}

	// ProviderRestarted means that the provider is back after an outage that stopped the box's machine.
	// The handler may start the machine. The relay dials again as soon as the handler returns.
	ProviderRestarted struct{}

	// Lost means that the relay has stopped dialing because the box no longer runs, although no command released it.
	Lost struct{}

	// Removed means that the box has been released and its record is gone.
	Removed struct{}
)
