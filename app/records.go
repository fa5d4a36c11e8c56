package app

import (
	"slices"

	"agentbox/app/box"
	"agentbox/internal/store"
)

// Records reads the audit log and the token counts. Both outlive their box.
type Records struct{ host *box.Host }

// Events returns the events of one box from the given logs, or those of all boxes if reference is empty.
// A reference that finds no living box may be the name or id of a destroyed one.
func (r Records) Events(reference string, logs ...store.Log) ([]store.AuditEvent, error) {
	if reference == "" {
		return r.host.Store.Audit.Read("", logs...)
	}
	b, notFound := r.host.Boxes().Find(workingDir(), reference)
	events, err := r.host.Store.Audit.Read(b.ID, logs...)
	if err != nil || notFound == nil {
		return events, err
	}
	events = slices.DeleteFunc(events, func(e store.AuditEvent) bool { return e.Name != reference && e.Box != reference })
	if len(events) == 0 {
		return nil, notFound
	}
	return events, nil
}

// Connections returns the network connections that a box was allowed and refused.
// An empty reference is the project's only box.
func (r Records) Connections(ui UI, reference string) ([]store.AuditEvent, error) {
	b, err := r.host.Boxes().Find(workingDir(), reference)
	if err != nil && reference == "" {
		return nil, err
	}
	if err == nil {
		reference = b.ID
		if !b.Proxied() {
			notify(ui, "Box %s has a route of its own, so only the connections that it sends to the proxy are logged.", b.Name)
		}
	}
	events, err := r.Events(reference, store.Traffic)
	return slices.DeleteFunc(events, func(e store.AuditEvent) bool { return e.Kind != "network" }), err
}
