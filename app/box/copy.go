package box

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentbox/internal/archive"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/teleport/work"
)

// inBox makes a path in the box absolute. It keeps a final slash or dot, which a copy gives a meaning.
func inBox(path string) []byte {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		return []byte(strings.TrimSuffix(link.Home+"/"+rest, "/"))
	} else if strings.HasPrefix(path, "/") {
		return []byte(path)
	}
	return []byte(link.Workspace + "/" + path)
}

// CopyOut copies a file or folder from the box to the host, as `docker cp` does.
func (f Files) CopyOut(ctx context.Context, source, destination string, followLink bool) error {
	request := guestapi.Copy{Source: inBox(source), FollowLink: followLink}
	_, err := guestapi.CopyOut.Stream(ctx, f.conn.Client, request, func(stream io.ReadWriteCloser) error {
		return archive.Unpack(bufio.NewReader(stream), archive.Destination{
			Path: destination, Source: string(request.Source), Guard: work.Guard(f.conn.host.Store, f.conn.Box),
			Skipped: func(name, reason string) { f.conn.host.Notice("Left out %s: %s.", text.Line(name), reason) },
		})
	})
	return err
}

// CopyIn copies a file or folder from the host to the box, likewise.
func (f Files) CopyIn(ctx context.Context, source, destination string, followLink bool) error {
	request := guestapi.Copy{Source: []byte(source), Destination: inBox(destination)}
	_, err := os.Lstat(source)
	if err == nil && followLink {
		source, err = filepath.EvalSymlinks(source)
	}
	if err != nil {
		return err
	}
	_, err = guestapi.CopyIn.Stream(ctx, f.conn.Client, request, func(stream io.ReadWriteCloser) error {
		buffered := bufio.NewWriter(stream)
		if err := archive.Pack(buffered, source, nil); err != nil {
			return err
		}
		return buffered.Flush()
	})
	return err
}
