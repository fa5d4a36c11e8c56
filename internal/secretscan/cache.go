package secretscan

import (
	"agentbox/internal/ondisk"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/betterleaks/betterleaks/config"
)

const (
	// revision goes up with each change to this package that can change a result.
	revision = 3
	// Beyond maxCached results, only those of the latest run are saved.
	maxCached = 20000
)

// cacheFormat holds digests and offsets, and nothing of what was scanned.
type cacheFormat struct {
	// Rules identifies the rules that gave the results.
	Rules   string            `json:"rules"`
	Results map[string][]Span `json:"results"`
}

type cache struct {
	path   string
	stored func() cacheFormat

	mu      sync.Mutex
	used    map[string][]Span
	changed bool
}

func newCache(path string) *cache {
	return &cache{path: path, used: map[string][]Span{}, stored: sync.OnceValue(func() cacheFormat { return readCache(path) })}
}

// readCache treats a file that is missing, damaged or from other rules as empty.
func readCache(path string) cacheFormat {
	rules := digest(fmt.Sprint("revision ", revision), []byte(config.DefaultConfig))
	var stored cacheFormat
	content, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(content, &stored) != nil || stored.Rules != rules {
		return cacheFormat{Rules: rules}
	}
	return stored
}

func digest(kind string, content []byte) string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, kind+"\x00") // A hash never fails.
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// get returns the result for content, and calls scan if there is none yet.
func (c *cache) get(kind string, content []byte, scan func() ([]Span, error)) ([]Span, error) {
	key := digest(kind, content)
	c.mu.Lock()
	spans, known := c.used[key]
	c.mu.Unlock()
	if known {
		return spans, nil
	}

	spans, known = c.stored().Results[key]
	known = known && fitsIn(spans, len(content))
	if !known {
		var err error
		spans, err = scan()
		if err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used[key] = spans
	c.changed = c.changed || !known
	return spans, nil
}

// fitsIn reports whether the spans are in order, and within a text of that length.
func fitsIn(spans []Span, length int) bool {
	end := 0
	for _, span := range spans {
		if span[0] < end || span[1] < span[0] {
			return false
		}
		end = span[1]
	}
	return end <= length
}

// save replaces the file in one step. If two programs save at once, the results of one are scanned again later.
func (c *cache) save() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.changed || c.path == "" {
		return nil
	}
	for key, spans := range c.stored().Results {
		if _, present := c.used[key]; !present && len(c.used) < maxCached {
			c.used[key] = spans
		}
	}
	content, err := json.Marshal(cacheFormat{Rules: c.stored().Rules, Results: c.used})
	if err != nil {
		return err
	}
	return ondisk.Replace(c.path, bytes.NewReader(content), 0o600)
}
