package sshconfig

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"agentbox/internal/ondisk"
)

// Entries are the lines of this installation in the user's SSH config: the Include line, and any Host blocks that the
// user has pasted there from `agentbox ssh-config`.
type Entries struct {
	include Include
	// proxy is how the ProxyCommand line of each Host block starts.
	proxy string
}

// Entries reads nothing yet.
func (c Config) Entries() (Entries, error) {
	include, err := c.include()
	return Entries{include: include, proxy: proxyLine(c.proxyStart())}, err
}

// File is the user's SSH config.
func (e Entries) File() string { return e.include.Config }

// Present reports whether the file has any entry.
func (e Entries) Present() (bool, error) {
	config, err := e.include.read()
	return e.without(config) != config, err
}

// Remove takes the entries out. The file keeps its mode, and stays a link if it is one. A plain file that held nothing
// else is removed.
func (e Entries) Remove() error {
	config, err := e.include.read()
	if err != nil {
		return err
	}
	rest := e.without(config)
	if info, err := os.Lstat(e.File()); err == nil && info.Mode().IsRegular() && rest == "" {
		return os.Remove(e.File())
	}
	if err := ondisk.Rewrite(e.File(), []byte(rest)); err != nil {
		return fmt.Errorf("%w\nDelete the lines that name agentbox yourself", err)
	}
	return nil
}

// without returns config with no entry, and without the empty line that agentbox wrote beside each.
func (e Entries) without(config string) string {
	lines := slices.Collect(strings.Lines(config))
	var kept []string
	for i := 0; i < len(lines); i++ {
		switch block := hostBlock(lines[i:]); {
		case normalize(lines[i]) == normalize(e.include.Line):
			if i+1 < len(lines) && isEmpty(lines[i+1]) {
				i++
			}
		case slices.ContainsFunc(block, e.isOwnProxy):
			i += len(block) - 1
			kept = withoutLast(kept, isEmpty)
			kept = withoutLast(kept, func(line string) bool { return normalize(line) == normalize(heading) })
		default:
			kept = append(kept, lines[i])
		}
	}
	return strings.Join(kept, "")
}

func (e Entries) isOwnProxy(line string) bool {
	return strings.HasPrefix(strings.TrimSpace(line), e.proxy)
}

// hostBlock returns the Host block of a box that lines start with, if any. Its lines end where the next block begins,
// less the comments and empty lines before that one.
func hostBlock(lines []string) []string {
	if !startsBlock(lines[0]) || !strings.HasSuffix(strings.TrimSpace(lines[0]), ".agentbox") {
		return nil
	}
	end := 1
	for i := 1; i < len(lines) && !startsBlock(lines[i]); i++ {
		if !isEmpty(lines[i]) && !strings.HasPrefix(strings.TrimSpace(lines[i]), "#") {
			end = i + 1
		}
	}
	return lines[:end]
}

func isEmpty(line string) bool { return strings.TrimSpace(line) == "" }

func withoutLast(lines []string, matches func(string) bool) []string {
	if len(lines) > 0 && matches(lines[len(lines)-1]) {
		return lines[:len(lines)-1]
	}
	return lines
}
