package schema

import (
	"agentbox/internal/text"
	"errors"
	"io"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// The limits on a file. Those on values and their bytes count what aliases expand to.
const (
	maxFileBytes  = 256 << 10
	maxValues     = 50_000
	maxValueBytes = 4 << 20
	maxDepth      = 50
)

var (
	errTwoDocuments = errors.New("a second document starts here: remove the ---")
	syntaxPrefix    = text.LazyRegexp(`^yaml: (line \d+: )?`)
	tabIndent       = text.LazyRegexp(`^ *\t`)
	// openQuote matches a quoted value that runs to the end of the text.
	openQuote = text.LazyRegexp(`(?s)(?:^|[\s\[{,:])("(?:[^"\\]|\\.)*|'(?:[^']|'')*)$`)
)

const tabMessage = "YAML is indented with spaces, and this is a tab"

// toText decodes by the byte order mark, if there is one, and turns every line ending into \n.
func toText(data []byte) (string, error) {
	source, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), err
}

// parseRoot returns the file's top value, or a null if the file is empty or is not valid YAML.
func (d *decoder) parseRoot(data []byte) *yaml.Node {
	if document := d.parseDocument(data); document != nil {
		return document.Content[0]
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}
}

// parseDocument returns nil if there is no valid document. The result is within the limits, so it has no alias cycle.
func (d *decoder) parseDocument(data []byte) *yaml.Node {
	if len(data) > maxFileBytes {
		d.failAfter("", "the file is larger than the limit of 256 KiB")
		return nil
	}
	source, err := toText(data)
	if err != nil || !utf8.ValidString(source) {
		valid, _, _ := strings.Cut(strings.ToValidUTF8(source, "\x00"), "\x00")
		d.failAfter(valid, "this is not UTF-8: save the file in that encoding")
		return nil
	}
	document, err := parseYAML(source)
	if err != nil {
		d.failSyntax(source, err)
		return nil
	}
	counter := sizeCounter{report: d.report}
	if document != nil && !counter.measure(document, document, 0) {
		return nil
	}
	return document
}

func parseYAML(source string) (document *yaml.Node, err error) {
	stream := yaml.NewDecoder(strings.NewReader(source))
	for {
		var next yaml.Node
		switch err := stream.Decode(&next); {
		case errors.Is(err, io.EOF):
			return document, nil
		case err != nil:
			return nil, err
		case len(next.Content) == 0 || isNull(next.Content[0]):
		case document != nil:
			return nil, errTwoDocuments
		default:
			document = &next
		}
	}
}

// failSyntax reports a syntax error. The library gives no column, and often only the line of the enclosing block, so this
// searches for the shortest prefix of the file that fails in the same way.
func (r *report) failSyntax(source string, err error) {
	characters := []rune(source)
	last := sort.Search(len(characters)-1, func(i int) bool {
		_, early := parseYAML(string(characters[:i+1]))
		return early != nil && early.Error() == err.Error()
	})
	message := syntaxPrefix().ReplaceAllString(err.Error(), "")
	before := string(characters[:last])
	lineStart := strings.LastIndexByte(before, '\n') + 1
	if quote := unclosedQuote(source, lineStart); quote >= 0 && !strings.Contains(message, "escape") {
		r.failAfter(source[:quote], "this quote is not closed: add the same quote at the end of the value")
		return
	}
	switch {
	case characters[last] == '\t':
		message = tabMessage
	case tabIndent().MatchString(source[lineStart:]):
		before = source[:lineStart+strings.IndexByte(source[lineStart:], '\t')]
		message = tabMessage
	case characters[last] == '`':
		message = "a value cannot start with a backtick: put it in quotes, or remove the Markdown fence"
	case strings.Contains(source, ":\u00a0"):
		start, _, _ := strings.Cut(source, ":\u00a0")
		r.failAfter(start+":", "this is a no-break space, which YAML does not read as a space")
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += ": check the indentation, and put quotes around a value that has a colon"
	}
	r.failAfter(before, message)
}

// unclosedQuote returns the offset of a quote that is still open at the start of the failing line or at the end of
// the file, or -1. The library reads on to the next quote, and so reports the error on a later line.
func unclosedQuote(source string, lineStart int) int {
	for _, prefix := range []string{source[:lineStart], source} {
		_, err := parseYAML(prefix)
		if err == nil || !strings.HasSuffix(err.Error(), "found unexpected end of stream") {
			continue
		}
		if match := openQuote().FindStringSubmatchIndex(prefix); match != nil {
			return match[2]
		}
	}
	return -1
}

// sizeCounter counts the values of a document, with its aliases expanded.
type sizeCounter struct {
	*report
	values, valueBytes int
}

// measure checks n against the limits. It reports a problem at blame, the outermost alias on the way to n.
func (c *sizeCounter) measure(n, blame *yaml.Node, depth int) bool {
	if blame.Kind != yaml.AliasNode {
		blame = n
	}
	c.values++
	c.valueBytes += len(n.Value)
	switch {
	case depth > maxDepth:
		c.fail(blame, "", "values are nested more than %d deep, or an alias holds itself", maxDepth)
		return false
	case c.values > maxValues || c.valueBytes > maxValueBytes:
		c.fail(blame, "", "with its aliases expanded, the file is over the limit of %d values or 4 MiB", maxValues)
		return false
	case n.Kind == yaml.AliasNode:
		return c.measure(n.Alias, blame, depth+1)
	}
	for _, child := range n.Content {
		if !c.measure(child, blame, depth+1) {
			return false
		}
	}
	return true
}

// entry is a key of a mapping, with its value. Neither is an alias.
type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own keys, then those that << brings in. A null is an empty mapping.
func (d *decoder) entries(n *yaml.Node, path string) []entry {
	if isNull(n) || !d.expect(n, path, n.Kind == yaml.MappingNode, "keys with values") {
		return nil
	}
	var all, merged []entry
	seen := map[string]*yaml.Node{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := resolve(n.Content[i])
		value := resolve(n.Content[i+1])
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode || len(key.Value) > maxKey:
			d.fail(key, path, "a key is text of at most %d bytes", maxKey)
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, source := range value.Content {
				merged = append(merged, d.entries(resolve(source), path)...)
			}
		case key.Tag == "!!merge":
			merged = append(merged, d.entries(value, path)...)
		case first != nil:
			d.fail(key, path, "%q is already set on line %d", key.Value, first.Line)
		default:
			seen[key.Value] = key
			all = append(all, entry{key: key, value: value})
		}
	}
	for _, e := range merged {
		if seen[e.key.Value] == nil {
			seen[e.key.Value] = e.key
			all = append(all, e)
		}
	}
	return all
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func isScalar(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && !isNull(n) }
