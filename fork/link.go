package fork

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"agentbox/internal/agent"
	"agentbox/internal/archive"
	"agentbox/internal/link"
)

// maxExport bounds a conversation that comes from a box.
const maxExport = 2 << 30

// request names a conversation in a box, or the folder that one is to be continued in.
type request struct {
	Agent string `json:"agent"`
	ID    string `json:"id,omitempty"`
	Dir   string `json:"dir,omitempty"`
}

const (
	opLatest link.Op[request, agent.Conversation] = "latest-conversation"
	opExport link.Op[request, link.None]          = "export-conversation"
	opImport link.Op[request, agent.Conversation] = "import-conversation"
)

// Latest returns the agent's newest conversation in a box. Its ID is empty if there is none.
func Latest(ctx context.Context, client *link.Client, a agent.Agent) (agent.Conversation, error) {
	return opLatest.Call(ctx, client, request{Agent: a.Name})
}

// Fetch copies a conversation out of a box.
func Fetch(ctx context.Context, client *link.Client, found Found) (*Export, error) {
	return newExport(found.Agent, func(dir string) error {
		_, err := opExport.Stream(ctx, client, request{Agent: found.Agent.Name, ID: found.ID}, func(stream io.ReadWriteCloser) error {
			return receive(stream, dir)
		})
		return err
	})
}

// Deliver puts the copy in a box, to be continued in dir.
func (e *Export) Deliver(ctx context.Context, client *link.Client, dir string) (agent.Conversation, error) {
	conversation, err := opImport.Stream(ctx, client, request{Agent: e.Agent.Name, Dir: dir}, func(stream io.ReadWriteCloser) error {
		return e.send(stream)
	})
	if err != nil {
		return conversation, fmt.Errorf("move the conversation: %w", err)
	}
	return conversation, nil
}

func (e *Export) send(w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	if err := archive.Pack(buffered, e.dir, nil); err != nil {
		return err
	}
	return buffered.Flush()
}

// receive leaves only files and folders in dir, so that an agent's import can follow no link.
func receive(r io.Reader, dir string) error {
	limited := &io.LimitedReader{R: r, N: maxExport}
	err := archive.Unpack(bufio.NewReader(limited), archive.Destination{Path: dir, Source: "."})
	if limited.N == 0 {
		return fmt.Errorf("a conversation is limited to %d GiB", maxExport>>30)
	} else if err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			return os.Remove(file)
		}
		return err
	})
}

// Serve adds a box's side of these operations to ops.
func Serve(ops link.Ops) {
	opLatest.Handle(ops, func(ctx context.Context, r request) (latest agent.Conversation, err error) {
		a, err := agent.Find(r.Agent)
		if err != nil {
			return latest, err
		}
		conversations, err := a.Conversations.List(ctx, link.Workspace)
		if len(conversations) > 0 {
			latest = conversations[0]
		}
		return latest, err
	})
	opExport.HandleStream(ops, func(ctx context.Context, r request, stream io.ReadWriter) (none link.None, err error) {
		a, err := agent.Find(r.Agent)
		if err != nil {
			return none, err
		}
		export, err := Pack(ctx, Found{Agent: a, Conversation: agent.Conversation{ID: r.ID}})
		if err != nil {
			return none, err
		}
		defer export.Close()
		return none, export.send(stream)
	})
	opImport.HandleStream(ops, func(ctx context.Context, r request, stream io.ReadWriter) (imported agent.Conversation, err error) {
		a, err := agent.Find(r.Agent)
		if err != nil {
			return imported, err
		}
		export, err := newExport(a, func(dir string) error { return receive(stream, dir) })
		if err != nil {
			return imported, err
		}
		defer export.Close()
		return a.Conversations.Import(ctx, export.dir, agent.Destination{Dir: r.Dir})
	})
}
