package box

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"agentbox/internal/link"
	"agentbox/internal/store"
)

// Peek connects to a box only if that starts nothing: the box and the relay must be running. The relay keeps the
// environment that it holds for the box.
func (h *Host) Peek(ctx context.Context, box store.Box) (*Connection, error) {
	if state := h.Store.StateOf(box); state != store.Running {
		return nil, fmt.Errorf("box %s is %s", box.Name, state)
	}
	relay := withoutStarting(h.Relay)
	relay.OmitEnv = true
	client, err := relay.Dial(ctx, box.ID)
	if err != nil {
		return nil, err
	}
	return &Connection{host: h, Box: box, Client: client}, nil
}

// EntryNames lists a folder, which is absolute or relative to the workspace. The name of a folder ends with a slash.
// A folder that cannot be read is empty.
func (c *Connection) EntryNames(ctx context.Context, folder string) []string {
	command := link.Command{Args: []string{"ls", "-1ApL", "--", cmp.Or(folder, ".")}, Dir: link.Workspace}
	listing, _ := c.output(ctx, command) // ls also fails for a broken link, and lists the rest.
	return strings.FieldsFunc(string(listing), func(r rune) bool { return r == '\n' })
}

// Pick is Boxes.Find among the given records. It reads and repairs nothing.
func Pick(all []store.Box, dir, reference string) (box store.Box, found bool) {
	box, err := pick(all, nil, dir, reference)
	return box, err == nil
}
