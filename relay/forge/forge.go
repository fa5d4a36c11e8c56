// Package forge has what all forges share: the type that describes one, the user's pull requests, and the rules for
// approving what a box writes. Each forge is a subpackage, and one line in the table in app/daemon/handlers.go.
package forge

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"agentbox/relay"
)

// Forge is a kind of server that hosts repositories and their pull requests.
type Forge struct {
	// Kind is the kind of its entries in the audit log.
	Kind string
	// Route is the path to which the forge's command in the box sends its requests. NewHandler serves that path.
	Route      string
	NewHandler func(*relay.Box) http.Handler
	// OpenPullRequest opens a pull request for the user and returns its URL.
	// It returns a NotHostedError if the repository's remote is not on this forge.
	OpenPullRequest func(context.Context, *relay.Box, relay.PullRequest) (string, error)
}

// NotHostedError says that a remote is not on the forge that was asked.
type NotHostedError string

func (e NotHostedError) Error() string { return string(e) }

// UserPullRequestHandler serves relay.Client.OpenPullRequest with the first of forges that hosts the repository.
func UserPullRequestHandler(box *relay.Box, forges []Forge) http.HandlerFunc {
	return relay.WithJSON(func(w http.ResponseWriter, request *http.Request, pull relay.PullRequest) {
		var url string
		var err error
		// The user's Ctrl+C interrupts the write at once.
		box.Write(request.Context(), 0, func(ctx context.Context) {
			var kind string
			for _, forge := range forges {
				kind = forge.Kind
				url, err = forge.OpenPullRequest(ctx, box, pull)
				if _, notHosted := errors.AsType[NotHostedError](err); !notHosted {
					break
				}
			}
			box.AuditResult(kind, "the user opens a pull request from "+pull.Head, err)
		})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(url)
	})
}
