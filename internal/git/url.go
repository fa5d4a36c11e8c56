package git

import (
	"strings"

	"agentbox/internal/text"
)

const schemePattern = `[A-Za-z][A-Za-z0-9+.-]*`

// minSecret is the length from which a value in a URL's query is masked wherever it appears.
const minSecret = 8

var (
	userinfo = text.LazyRegexp(`(` + schemePattern + `)://([^/\s]*)@`)
	// wholeWithQuery matches a text that is one URL, which may have spaces in it. withQuery matches a URL among other words.
	wholeWithQuery = text.LazyRegexp(`^((?:` + schemePattern + `::)?(` + schemePattern + `)://[^?#\r\n]*)[?#][^\r\n]*$`)
	withQuery      = text.LazyRegexp(`(['"]?)((` + schemePattern + `)://[^?#\s]*)([?#]\S*)`)
)

// StripCredentials removes the secrets from every URL in s: the password, the query and the fragment. It keeps the user of
// an SSH URL, which is an address; over HTTP the user is often the token itself. In a file URL, ? and # are part of the path.
func StripCredentials(s string) string {
	s = stripUserinfo(s)
	if whole := wholeWithQuery().FindStringSubmatch(s); whole != nil && whole[2] != "file" {
		return whole[1]
	}
	return withQuery().ReplaceAllStringFunc(s, func(match string) string {
		parts := withQuery().FindStringSubmatch(match)
		quote := parts[1]
		url := parts[2]
		scheme := parts[3]
		query := parts[4]
		if scheme == "file" {
			return match
		}
		if quote != "" && strings.HasSuffix(strings.TrimRight(query, ".,:;)"), quote) {
			return quote + url + query[strings.LastIndex(query, quote):]
		}
		return quote + url
	})
}

func stripUserinfo(s string) string {
	return userinfo().ReplaceAllStringFunc(s, func(match string) string {
		scheme, credentials, _ := strings.Cut(strings.TrimSuffix(match, "@"), "://")
		if user, _, _ := strings.Cut(credentials, ":"); strings.Contains(scheme, "ssh") {
			return scheme + "://" + user + "@"
		}
		return scheme + "://"
	})
}

// StripMessages removes secrets from what git printed while it talked to url. Lines from the server keep their other
// queries, such as a link that opens a merge request, but lose anything that repeats the query of url.
func StripMessages(messages, url string) string {
	if start := strings.IndexAny(url, "?#"); start >= 0 && start < len(url)-1 && StripCredentials(url) != stripUserinfo(url) {
		messages = strings.ReplaceAll(messages, url[start:], "")
		for _, word := range strings.FieldsFunc(url[start:], func(r rune) bool { return strings.ContainsRune("?#&=", r) }) {
			if len(word) >= minSecret {
				messages = strings.ReplaceAll(messages, word, "***")
			}
		}
	}
	var stripped strings.Builder
	for line := range strings.Lines(messages) {
		if strings.HasPrefix(line, "remote: ") {
			stripped.WriteString(stripUserinfo(line))
		} else {
			stripped.WriteString(StripCredentials(line))
		}
	}
	return stripped.String()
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
	rewritten := url
	longest := -1
	for _, rule := range c {
		section, base, name := rule.Parts()
		if rest, ok := strings.CutPrefix(url, rule.Value); ok && section == "url" && name == kind && len(rule.Value) > longest {
			rewritten = base + rest
			longest = len(rule.Value)
		}
	}
	return rewritten, longest >= 0
}

var site = text.LazyRegexp(`^((https?|ssh|git)://[^/]+/|[^/:]+:)`)

// Site returns the URL prefix that all repositories on the same server share. It is empty for a folder, and for a URL
// that needs a remote helper.
func Site(url string) string {
	prefix := site().FindString(url)
	if rest := url[len(prefix):]; strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, ":") {
		return ""
	}
	return prefix
}
