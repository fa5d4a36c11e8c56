package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/store"
	"agentbox/internal/text"
	"agentbox/relay"
)

const (
	maxReadURL = 500
	// maxReadable is how many other repositories one box may be allowed to read.
	maxReadable = 200
)

// Parts of the URLs that a box may ask to read. They exclude every character that a shell, ssh or a server might
// interpret differently from the user who approves the URL.
const (
	hostPattern = `[A-Za-z0-9][A-Za-z0-9._-]*`
	userPattern = `([A-Za-z0-9_][A-Za-z0-9._-]*@)?`
	pathPattern = `[A-Za-z0-9_~][A-Za-z0-9._~+/-]*`
)

var readableURL = text.LazyRegexp(`^(` +
	`(https?://|ssh://` + userPattern + `)` + hostPattern + `(:[0-9]{1,5})?/|` + // https://host/ or ssh://user@host/
	userPattern + hostPattern + `:/?` + // user@host:
	`)` + pathPattern + `$`)

// checkReadable checks whether a URL that is not in the box's record may be shown to the user for approval.
func checkReadable(box store.Box, url string) error {
	if len(url) > maxReadURL || !readableURL().MatchString(url) || strings.Contains(url, "..") {
		return fmt.Errorf("%.*s was not a remote of this project when the box was made, and the host reads others only by a plain HTTP or SSH URL", maxReadURL, url)
	}
	sameSite := func(recorded string) bool { return git.Site(recorded) == git.Site(url) }
	if guestapi.IsHTTP(url) && !slices.ContainsFunc(box.GitURLs(), sameSite) {
		return fmt.Errorf("the box cannot reach %s by itself, and the host reads over HTTP only from the servers of this project's remotes", url)
	}
	return nil
}

var errNotApproved = errors.New("the user has not allowed the box to read this repository")

// authorizeRead asks the user whether the box may read a repository that is not the project's, and records a yes.
func (h *Handler) authorizeRead(ctx context.Context, r remote, messages io.Writer) error {
	if r.access != unapprovedRead {
		return nil
	}
	if len(r.box.Readable) >= maxReadable {
		return fmt.Errorf("a box may read at most %d repositories besides the project's", maxReadable)
	}
	err := h.box.Authorize(ctx, relay.Action{Kind: "read", Title: "read " + r.name, Details: []string{
		"Repository: " + git.StripCredentials(r.url),
		"It is not one of the project's remotes. Your credentials would be used.",
		"An approval lets this box fetch all of it from now on, but not push to it.",
	}}, messages)
	if err != nil {
		return fmt.Errorf("%s was not read: %w", r.name, err)
	}
	_, err = h.box.Store.Update(ctx, h.box.ID, func(box *store.Box) {
		if !slices.Contains(box.Readable, r.name) {
			box.Readable = append(box.Readable, r.name)
		}
	})
	return err
}
