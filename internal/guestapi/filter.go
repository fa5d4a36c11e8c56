package guestapi

import (
	"net/url"
	"strconv"

	"agentbox/internal/git"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

// FilterRoute is where a box posts a file for one of the host's git filters, with a FilterRequest
// as the query. The answer is a GitReply.
const FilterRoute = "/filter"

// UnfilteredVariable names a file in the box. While it is set, a file that the host fails to convert counts as empty,
// and the git command does not fail. The file's path and the reason are appended to the named file, each ended by a
// NUL.
const UnfilteredVariable = "AGENTBOX_UNFILTERED"

// FilterRequest says which filter the box's git would run. The host runs it only if its own git would.
type FilterRequest struct {
	// Repo is the path of a teleported repository, and Path that of the file in it.
	Repo, Path string
	Filter     string
	Direction  git.Direction
	// Wait is set if the box will wait for the user's approval, should the filter need it.
	Wait bool
}

// Query encodes the request. Unlike JSON, a query keeps a path that is not UTF-8.
func (r FilterRequest) Query() string {
	return url.Values{
		"repo": {r.Repo}, "path": {r.Path}, "filter": {r.Filter}, "direction": {string(r.Direction)}, "wait": {strconv.FormatBool(r.Wait)},
	}.Encode()
}

// ParseFilterRequest is the inverse of Query.
func ParseFilterRequest(query url.Values) FilterRequest {
	return FilterRequest{
		Repo:      query.Get("repo"),
		Path:      query.Get("path"),
		Filter:    query.Get("filter"),
		Direction: git.Direction(query.Get("direction")),
		Wait:      query.Get("wait") == "true",
	}
}

// FilterSettings make git in the box use the host's filters for a repository. Each is marked as required, so that no
// file is committed unconverted while the host is offline.
func FilterSettings(repo string, filters []string) (config git.Config) {
	for _, name := range filters {
		config.Add("filter."+name+".process", text.Quote(link.StateDir+"/bin/"+link.GuestName, "filter", "--", repo, name))
		config.Add("filter."+name+".required", "true")
	}
	return config
}
