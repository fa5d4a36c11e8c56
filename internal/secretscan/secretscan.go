// Package secretscan finds secrets in files and commands with the rules of betterleaks. It calls no
// server and prints nothing. Only the host imports it, since it is large and slows a program's start.
package secretscan

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/betterleaks/betterleaks/detect"
	"github.com/betterleaks/betterleaks/logging"
	"github.com/betterleaks/betterleaks/report"
	"github.com/betterleaks/betterleaks/sources"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
)

const (
	// A long text is scanned in chunks, in parallel. They overlap by more than the length of a private key.
	chunkSize    = 128 << 10
	chunkOverlap = 16 << 10
	// maxSecrets is how many different secrets are located in one text. With more, all of it counts as secret.
	maxSecrets = 200
	// A secret that is shorter than this may be a common word, so it counts only where the rule matched.
	minDistinctLength = 16
)

// Span is the start and the end of a secret, as byte offsets.
type Span = [2]int

// loadDetector takes tens of milliseconds, so it runs only when the cache has no answer.
var loadDetector = sync.OnceValues(func() (*detect.Detector, error) {
	logging.Logger = zerolog.Nop() // Its messages can quote a secret.
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		return nil, fmt.Errorf("load the secret scanner: %w", err)
	}
	detector.IgnoreGitleaksAllow = true
	return detector, nil
})

// Scanner is safe for use by several goroutines.
type Scanner struct{ cache *cache }

// New returns a scanner that reuses the results in cacheFile. With an empty name it starts with none.
func New(cacheFile string) *Scanner { return &Scanner{cache: newCache(cacheFile)} }

// Save writes the results to the cache file, for the next scanner.
func (s *Scanner) Save() error { return s.cache.save() }

// File returns where content holds secrets, in order. A secret that is encoded or compressed gives one span
// over all of content. The file's path, which may be empty, selects some rules and can be a label.
func (s *Scanner) File(name string, content []byte) ([]Span, error) {
	given := name
	// The detector skips a path that is the same as that of its rules, which is "" or ".".
	name = "/" + path.Base(name)
	return s.cache.get("file "+path.Base(path.Dir(given))+name, content, func() ([]Span, error) {
		plain := content
		if isBinary(content) {
			var err error
			plain, err = extractText(content)
			if err != nil {
				return nil, err
			}
		}
		findings, err := detectAll(name, string(plain), labelledView(labelOfFile(given), string(plain)))
		if len(findings) > 0 && !bytes.Equal(plain, content) {
			return []Span{{0, len(content)}}, err
		}
		return locate(findings, string(content)), err
	})
}

// Command is like File for a command line or an address, where a token needs no label to be a secret.
func (s *Scanner) Command(line string) ([]Span, error) {
	return s.cache.get("command", []byte(line), func() ([]Span, error) {
		findings, err := detectAll("", line+"\n"+labelArguments(line), labelledView("", line))
		spans := locate(findings, line)
		// An encoded secret is in one of the long words, and the rest of a command may still be of use.
		if tokens := findTokens(line, tokenPunctuation+`%\`); len(tokens) > 0 && slices.Equal(spans, []Span{{0, len(line)}}) {
			spans = tokens
		}
		return mergeSpans(slices.Concat(spans, findOpaqueArguments(line), findPasswords(line))), err
	})
}

func detectAll(name, content, labelled string) ([]report.Finding, error) {
	detector, err := loadDetector()
	if err != nil {
		return nil, err
	}
	chunks := splitChunks(content)
	if labelled != "" {
		chunks = append(chunks, splitChunks(labelled)...)
	}
	found := make([][]report.Finding, len(chunks))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, chunk := range chunks {
		group.Go(func() error {
			for _, view := range views(chunk) {
				fragment := sources.Fragment{Raw: view, Attributes: map[string]string{sources.AttrPath: name}}
				found[i] = append(found[i], detector.Detect(fragment)...) //nolint:staticcheck // Run is not safe for several goroutines.
			}
			return nil
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(slices.Concat(found...), isModuleChecksum), err
}

// isModuleChecksum is true for a line of go.sum, which the rule for keys matches if the module's name has a word such as auth.
func isModuleChecksum(finding report.Finding) bool {
	return finding.RuleID == "generic-api-key" && strings.Contains(finding.Match, " h1:"+finding.Secret)
}

func splitChunks(content string) []string {
	var chunks []string
	for len(content) > chunkSize {
		chunks = append(chunks, content[:chunkSize])
		content = content[chunkSize-chunkOverlap:]
	}
	return append(chunks, content)
}

// locate finds each secret in content, also where it is repeated in a place that no rule matched.
func locate(findings []report.Finding, content string) []Span {
	type target struct{ secret, within string }
	targets := map[target]bool{}
	add := func(secret, match string) {
		if !strings.Contains(content, secret) {
			secret = strings.ReplaceAll(secret, separator, "")
		}
		if len(secret) >= minDistinctLength || !strings.Contains(match, secret) || !strings.Contains(content, match) {
			match = secret
		}
		targets[target{secret: secret, within: match}] = true
	}
	everything := []Span{{0, len(content)}}
	for _, finding := range findings {
		add(finding.Secret, finding.Match)
		for _, set := range finding.ComponentSets {
			for _, component := range set.Components {
				if !component.Optional {
					add(component.Secret, component.Match)
				}
			}
		}
		if len(targets) > maxSecrets {
			return everything
		}
	}

	var spans []Span
	for t := range targets {
		if t.secret == "" || !strings.Contains(content, t.within) {
			return everything
		}
		offset := strings.LastIndex(t.within, t.secret)
		for from := 0; ; {
			i := strings.Index(content[from:], t.within)
			if i < 0 {
				break
			}
			start := from + i + offset
			spans = append(spans, Span{start, start + len(t.secret)})
			from += i + len(t.within)
		}
	}
	return mergeSpans(spans)
}

func mergeSpans(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a[0], b[0]) })
	var merged []Span
	for _, span := range spans {
		if last := len(merged) - 1; last >= 0 && span[0] <= merged[last][1] {
			merged[last][1] = max(merged[last][1], span[1])
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}
