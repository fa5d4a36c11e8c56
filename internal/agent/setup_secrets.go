package agent

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentbox/internal/text"
)

// Scanner finds secrets, and returns the start and end of each in order. It is an interface so that the
// guest, which imports this package, is built without the scanner.
type Scanner interface {
	File(name string, content []byte) ([][2]int, error)
	// Command also counts a random word with no label as a secret.
	Command(line string) ([][2]int, error)
}

const (
	holdsSecret       = "it holds a secret"
	nameHoldsSecret   = "its name holds a secret"
	onlyKnownSettings = "only those known to hold no secret and no host path go into a box"
	// removedLine tells the agent why its instructions have a gap.
	removedLine = "[A line with a secret stayed on the host.]"
)

// isProse is true for a file that still makes sense with a line missing. A script might do harm.
func isProse(name string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown", ".txt", ".rst"}, strings.ToLower(filepath.Ext(name)))
}

// proseName keeps a file's name, which may be a secret's label, and has the scanner read the file as prose.
func proseName(source string) string {
	if isProse(source) {
		return strings.TrimSuffix(source, filepath.Ext(source)) + ".md"
	}
	return source + ".md"
}

// mask replaces each span with a star.
func mask(content string, spans [][2]int) string {
	var masked strings.Builder
	end := 0
	for _, span := range spans {
		masked.WriteString(content[end:span[0]] + "*")
		end = span[1]
	}
	return masked.String() + content[end:]
}

// maskCommand replaces the secrets in a command with stars. Here and below, what cannot be scanned counts as secret.
func maskCommand(scanner Scanner, line string) (masked string, hasSecret bool) {
	spans, err := scanner.Command(line)
	if err != nil {
		return "*", true
	}
	return mask(line, spans), len(spans) > 0
}

func containsSecret(scanner Scanner, content string) bool {
	spans, err := scanner.File("", []byte(content))
	return err != nil || len(spans) > 0
}

// commandHasSecret scans all keys and values of a server or a hook.
func commandHasSecret(scanner Scanner, entry object) bool {
	_, hasSecret := maskCommand(scanner, flatten(entry))
	return hasSecret
}

// flatten writes a setting with a line for each key, with lists as command lines, and with nothing escaped.
func flatten(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, flatten(item))
		}
		return strings.Join(parts, " ")
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, "\n"+key+": "+flatten(value[key]))
		}
		return strings.Join(parts, "") + "\n"
	}
	return fmt.Sprint(value)
}

// maskDropped makes the reasons safe to print, since a name or a path in one may hold a secret too.
// Lines that are then the same become one, with a count.
func (s *Setup) maskDropped() {
	var lines []string
	counts := map[string]int{}
	for _, line := range s.Dropped {
		spans, err := s.Scanner.File("", []byte(line))
		if err != nil {
			spans = [][2]int{{0, len(line)}}
		}
		line = text.Line(mask(line, spans))
		if counts[line] == 0 {
			lines = append(lines, line)
		}
		counts[line]++
	}
	for i, line := range lines {
		if counts[line] > 1 {
			lines[i] += fmt.Sprintf(" (%d times)", counts[line])
		}
	}
	s.Dropped = lines
}

// scanSettings removes from keys, at any depth, each value that holds a secret, and returns keys.
// A text of several lines loses only the lines that do.
func (s *Setup) scanSettings(prefix string, keys object) object {
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if containsSecret(s.Scanner, key) {
			s.drop(prefix+key, nameHoldsSecret)
			delete(keys, key)
		} else if value, ok := s.scanSetting(prefix+key, key, keys[key]); ok {
			keys[key] = value
		} else {
			delete(keys, key)
		}
	}
	return keys
}

func (s *Setup) scanSetting(what, key string, value any) (any, bool) {
	switch value := value.(type) {
	case object:
		return s.scanSettings(what+".", value), true
	case []any:
		kept := []any{}
		for _, item := range value {
			if item, ok := s.scanSetting("an item of "+what, key, item); ok {
				kept = append(kept, item)
			}
		}
		return kept, true
	case string:
		if strings.Contains(value, "\n") {
			content, ok := s.removeSecretLines(what, "text.md", []byte(value), 1)
			return string(content), ok
		}
		if containsSecret(s.Scanner, key+": "+value) {
			s.drop(what, holdsSecret)
			return nil, false
		}
	}
	return value, true
}

// scanCopies scans the copied files in parallel, and adds those that pass to Files.
func (s *Setup) scanCopies(ctx context.Context) error {
	s.dropSecretNames()
	serverFiles := referencedServerFiles(s.copies)
	results := make([]*Setup, len(s.copies))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range s.copies {
		results[i] = &Setup{Host: s.Host, resolveServer: s.resolveServer}
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			if content, ok := results[i].scanFile(file, serverFiles[filepath.Base(file.source)]); ok {
				file.Content = content
				results[i].Files = append(results[i].Files, file.File)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, result := range results {
		s.Files = append(s.Files, result.Files...)
		s.Dropped = append(s.Dropped, result.Dropped...)
		s.serverNames = append(s.serverNames, result.serverNames...)
		s.HasAllowableServer = s.HasAllowableServer || result.HasAllowableServer
	}
	s.copies = nil
	return nil
}

// dropSecretNames scans the paths one by one only if they hold a secret when scanned together.
func (s *Setup) dropSecretNames() {
	var paths []string
	for _, file := range s.copies {
		paths = append(paths, file.Path)
	}
	if len(paths) == 0 || !containsSecret(s.Scanner, strings.Join(paths, "\n")) {
		return
	}
	s.copies = slices.DeleteFunc(s.copies, func(file copiedFile) bool {
		hasSecret := containsSecret(s.Scanner, file.Path)
		if hasSecret {
			s.drop(file.source, nameHoldsSecret)
		}
		return hasSecret
	})
}

// scanFile returns what the box gets of a file, or false if it gets nothing. A file that loses nothing keeps its bytes.
func (s *Setup) scanFile(file copiedFile, listsServers bool) ([]byte, bool) {
	decoded := decodeText(file.Content)
	var content []byte
	var ok bool
	format, isStructured := formatOf(file.name)
	if listsServers && !isStructured {
		format = jsonFormat
	}
	switch {
	case listsServers, isStructured:
		content, ok = s.scanDocument(document{source: file.source, name: file.name, format: format, listsServers: listsServers}, decoded)
	case isProse(file.name):
		content, ok = s.scanProse(file.source, decoded)
	default:
		// The name of a link and that of its target can each be a label.
		isClean := s.isClean(file.source, file.source, file.Content)
		return file.Content, isClean && (file.name == filepath.Base(file.source) || s.isClean(file.source, file.name, file.Content))
	}
	if bytes.Equal(content, decoded) {
		return file.Content, ok
	}
	return content, ok
}

// isClean reports whether a file holds no secret. If it may, it is dropped.
func (s *Setup) isClean(what, name string, content []byte) bool {
	spans, ok := s.findSecrets(what, name, content)
	if ok && len(spans) > 0 {
		s.drop(what, holdsSecret)
	}
	return ok && len(spans) == 0
}

func (s *Setup) findSecrets(what, name string, content []byte) ([][2]int, bool) {
	spans, err := s.Scanner.File(name, content)
	if err != nil {
		s.drop(what, "it cannot be scanned for secrets: "+err.Error())
	}
	return spans, err == nil
}

// scanProse scans instructions, a skill, a command or a subagent. A secret in its front matter leaves the whole file
// out, since a line there may limit what the agent can do.
func (s *Setup) scanProse(source string, content []byte) ([]byte, bool) {
	opening, front, body := splitFrontMatter(content)
	firstLine := 1 + bytes.Count(content[:len(content)-len(body)], []byte("\n"))
	if len(front) > 0 {
		var ok bool
		front, ok = s.scanDocument(document{source: source, name: "front-matter.yaml", format: frontMatterFormat}, front)
		if !ok {
			return nil, false
		}
	}
	body, ok := s.removeSecretLines(source, proseName(source), body, firstLine)
	if !ok {
		return nil, false
	}
	return slices.Concat(opening, front, body), true
}

// frontMatter matches the opening line and the YAML after it, up to the closing line.
var frontMatter = text.LazyRegexp(`\A(\s*---[ \t]*\r?\n)((?s:.*?)\n)---`)

// splitFrontMatter leaves the closing line in body.
func splitFrontMatter(content []byte) (opening, front, body []byte) {
	match := frontMatter().FindSubmatchIndex(content)
	if match == nil {
		return nil, nil, content
	}
	return content[:match[3]], content[match[4]:match[5]], content[match[5]:]
}

// removeSecretLines replaces each line that holds a part of a secret, and names them. It returns false if the
// secret cannot be located, or is the whole content.
func (s *Setup) removeSecretLines(what, name string, content []byte, firstLine int) ([]byte, bool) {
	spans, ok := s.findSecrets(what, name, content)
	switch {
	case !ok:
		return nil, false
	case len(spans) == 0:
		return content, true
	}
	isOnlyText := firstLine == 1 && len(bytes.TrimSpace(content[:spans[0][0]])) == 0 && len(bytes.TrimSpace(content[spans[0][1]:])) == 0
	if isOnlyText || spans[0] == [2]int{0, len(content)} {
		s.drop(what, holdsSecret)
		return nil, false
	}
	var kept []byte
	var numbers []string
	number := firstLine
	start := 0
	for line := range bytes.Lines(content) {
		for len(spans) > 0 && spans[0][1] <= start {
			spans = spans[1:]
		}
		start += len(line)
		if len(spans) > 0 && spans[0][0] < start {
			ending := line[len(bytes.TrimRight(line, "\r\n")):]
			line = append([]byte(removedLine), ending...)
			numbers = append(numbers, strconv.Itoa(number))
		}
		kept = append(kept, line...)
		number++
	}
	if len(numbers) == 1 {
		s.drop("line "+numbers[0]+" of "+what, holdsSecret)
	} else {
		s.drop("lines "+text.Some(numbers, 5)+" of "+what, "they hold a secret")
	}
	return kept, true
}
