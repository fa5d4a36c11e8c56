package git

import (
	"regexp"
	"strings"
)

var userinfo = regexp.MustCompile(`([A-Za-z][A-Za-z0-9+.-]*)://([^/\s]*)@`)

// StripCredentials removes the secrets from every URL in s. It keeps the user of an SSH URL,
// which is an address; over HTTP the user is often the token itself.
func StripCredentials(s string) string {
	return userinfo.ReplaceAllStringFunc(s, func(match string) string {
		scheme, credentials, _ := strings.Cut(strings.TrimSuffix(match, "@"), "://")
		if user, _, _ := strings.Cut(credentials, ":"); strings.Contains(scheme, "ssh") {
			return scheme + "://" + user + "@"
		}
		return scheme + "://"
	})
}

// IsPath reports whether git takes url for a folder, as it does when no colon comes before a slash.
func IsPath(url string) bool {
	host, _, hasColon := strings.Cut(url, ":")
	return !hasColon || strings.Contains(host, "/")
}

// RemoteURLs returns where the remote is fetched from and pushed to, after insteadOf and
// pushInsteadOf. They may hold credentials.
func (c Config) RemoteURLs(remote string) (fetch string, push []string) {
	urls := c.All("remote." + remote + ".url")
	if len(urls) == 0 {
		return "", nil
	}
	fetch = c.Rewrite(urls[0])
	for _, url := range c.All("remote." + remote + ".pushurl") {
		push = append(push, c.Rewrite(url))
	}
	if push != nil {
		return fetch, push
	}
	for _, url := range urls {
		if rewritten, ok := c.rewrite(url, "pushinsteadof"); ok {
			push = append(push, rewritten)
		}
	}
	if push != nil {
		return fetch, push
	}
	for _, url := range urls {
		push = append(push, c.Rewrite(url))
	}
	return fetch, push
}

// Rewrite applies insteadOf to url.
func (c Config) Rewrite(url string) string {
	rewritten, _ := c.rewrite(url, "insteadof")
	return rewritten
}

// rewrite applies the longest rule of the given kind that matches.
func (c Config) rewrite(url, kind string) (string, bool) {
	rewritten, longest := url, -1
	for _, rule := range c {
		section, base, name := rule.Parts()
		if rest, ok := strings.CutPrefix(url, rule.Value); ok && section == "url" && name == kind && len(rule.Value) > longest {
			rewritten, longest = base+rest, len(rule.Value)
		}
	}
	return rewritten, longest >= 0
}

var site = regexp.MustCompile(`^((https?|ssh|git)://[^/]+/|[^/:]+:)`)

// Site is the start of a URL that all repositories on its server share. A folder has none, and
// nor has a URL that needs a helper.
func Site(url string) string {
	prefix := site.FindString(url)
	if rest := url[len(prefix):]; strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, ":") {
		return ""
	}
	return prefix
}
