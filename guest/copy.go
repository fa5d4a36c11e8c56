package guest

import (
	"bufio"
	"context"
	"io"
	"path/filepath"

	"agentbox/internal/archive"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

func copyOut(_ context.Context, request guestapi.Copy, stream io.ReadWriter) (none link.None, err error) {
	source := string(request.Source)
	if request.FollowLink {
		if source, err = filepath.EvalSymlinks(source); err != nil {
			return none, err
		}
	}
	buffered := bufio.NewWriter(stream)
	if err := archive.Pack(buffered, source, nil); err != nil {
		return none, err
	}
	return none, buffered.Flush()
}

func copyIn(_ context.Context, request guestapi.Copy, stream io.ReadWriter) (none link.None, err error) {
	return none, archive.Unpack(stream, archive.Destination{Path: string(request.Destination), Source: string(request.Source)})
}
