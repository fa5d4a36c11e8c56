package relay

import (
	"context"
	"fmt"
	"strings"

	"agentbox/internal/store"
	"agentbox/internal/text"
)

// maxLabel is the longest label that DNS allows.
const maxLabel = 63

var (
	plainLabel = text.LazyRegexp(`^[a-z0-9-]*[a-z0-9]$`)
	notInLabel = text.LazyRegexp(`[^a-z0-9]+`)
)

// PreviewHost returns the host name of a box's previews: one label under localhost. A dot would share cookies with another
// box, and some servers reject an underscore. So it replaces such characters, and adds part of the id to stay unique.
func PreviewHost(box store.Box) string {
	label := strings.ToLower(box.Name)
	if !plainLabel().MatchString(label) {
		suffix := "-" + box.ID[:6]
		label = notInLabel().ReplaceAllString(label, "-")
		label = strings.TrimRight(label[:min(len(label), maxLabel-len(suffix))], "-") + suffix
	}
	return label + ".localhost"
}

// Preview makes the relay serve a port of a box to the host's browser, and returns the URL.
// Port 0 means the port of whichever service the box exposes.
func (c Client) Preview(ctx context.Context, id string, port int) (url string, err error) {
	err = c.post(ctx, true, fmt.Sprintf("/v1/boxes/%s/preview?port=%d", id, port), &url)
	return url, err
}
