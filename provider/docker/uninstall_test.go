package docker

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/provider"
)

// The engine is a fake, since the other tests need the real one's default image.
func TestUninstallRemovesTheDefaultImageUnlessOthersUseIt(t *testing.T) {
	own := []string{"containers/agentbox-helper-me-1", "volumes/agentbox-guest-me-1", "images/agentbox/retired-snapshot:me-1"}
	for volumeOwner, removed := range map[string][]string{
		"other": own,
		"":      append(own, "images/agentbox/box-docker:1", "images/agentbox/box:old", "images/localhost/agentbox/box:1"),
	} {
		lists := map[string]string{
			"containers/json": `[{"Names": ["/agentbox-helper-me-1"]}, {"Names": ["/users-own"], "Labels": {"agentbox.installation": "me"}}]`,
			"volumes": `{"Volumes": [{"Name": "agentbox-guest-me-1", "Labels": {"agentbox.installation": "me"}},
				{"Name": "second", "Labels": {"agentbox.installation": "` + volumeOwner + `"}}]}`,
			"images/json": `[{"RepoTags": ["agentbox/box:old", "mine:1"]}, {"RepoTags": ["localhost/agentbox/box:1", "agentbox/boxes:1"]},
				{"RepoTags": ["agentbox/box-docker:1", "node:22"]}, {"RepoTags": ["agentbox/retired-snapshot:me-1"]}]`,
		}
		var deleted []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Api-Version", "1.41")
			path := strings.TrimPrefix(r.URL.Path, "/v1.41/")
			if r.Method == http.MethodDelete {
				deleted = append(deleted, path)
				fmt.Fprint(w, "[]")
			} else {
				fmt.Fprint(w, lists[path])
			}
		}))
		p, err := Open(provider.Config{Installation: "me", Dir: t.TempDir(), Place: "tcp://" + server.Listener.Addr().String(), Progress: io.Discard})
		want.OK(t, err)
		resources, err := p.(provider.Uninstaller).Installed(t.Context())
		want.OK(t, err)
		for _, resource := range resources {
			want.OK(t, resource.Remove(t.Context()))
		}
		server.Close()
		want.Equal(t, deleted, removed)
	}
}
