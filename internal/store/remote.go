package store

import (
	"encoding/json"

	"agentbox/internal/git"
)

// UnmarshalJSON drops the query that an earlier release left in a URL, so that it is neither shown nor written again.
func (r *Remote) UnmarshalJSON(data []byte) error {
	type stored Remote
	if err := json.Unmarshal(data, (*stored)(r)); err != nil {
		return err
	}
	r.URL = git.StripCredentials(r.URL)
	for i, url := range r.PushURLs {
		r.PushURLs[i] = git.StripCredentials(url)
	}
	return nil
}
