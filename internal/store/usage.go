package store

import (
	"errors"
	"io/fs"
	"slices"
	"time"
)

// maxUsageRows bounds a box's rows. Further days and models are added to the last.
const maxUsageRows = 5000

// Tokens counts the tokens of model calls. Input leaves out what was read from the cache or written to it.
type Tokens struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
}

// Total is what a budget counts.
func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Plus adds two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{Input: t.Input + u.Input, Output: t.Output + u.Output, CacheRead: t.CacheRead + u.CacheRead, CacheWrite: t.CacheWrite + u.CacheWrite}
}

// Usage is the tokens that one box's model calls have used. It outlives the box, and holds no prompt.
type Usage struct {
	Version int        `json:"version"`
	Box     string     `json:"box"`
	Name    string     `json:"name"`
	Project string     `json:"project"`
	Rows    []UsageRow `json:"rows"`
	// Earlier is the total of the saved box that this one was restored from. It counts against the budget.
	Earlier int64 `json:"earlier,omitempty"`
}

// UsageRow is the calls to one model on one day, by the host's calendar.
type UsageRow struct {
	Day   string `json:"day,omitempty"`
	Model string `json:"model"`
	Calls int64  `json:"calls"`
	Tokens
}

// Add counts a call.
func (u *Usage) Add(at time.Time, model string, tokens Tokens) {
	day := at.Format(time.DateOnly)
	i := slices.IndexFunc(u.Rows, func(row UsageRow) bool { return row.Day == day && row.Model == model })
	if i < 0 && len(u.Rows) < maxUsageRows {
		u.Rows = append(u.Rows, UsageRow{Day: day, Model: model})
	}
	if i < 0 {
		i = len(u.Rows) - 1
	}
	u.Rows[i].Calls++
	u.Rows[i].Tokens = u.Rows[i].Plus(tokens)
}

// Total is all the box's tokens.
func (u Usage) Total() (total int64) {
	total = u.Earlier
	for _, row := range u.Rows {
		total += row.Total()
	}
	return total
}

// UsageStore holds the token counts of each box.
type UsageStore struct{ folder }

// Get reads a box's usage, which may be none. If its record is damaged, the count starts again.
func (s UsageStore) Get(id string) (Usage, error) {
	usage, err := s.read(id)
	if IsDamaged(err) || errors.Is(err, fs.ErrNotExist) {
		return Usage{}, nil
	}
	return usage, err
}

func (s UsageStore) read(id string) (usage Usage, err error) {
	err = readIdentified(s.Path("usage", id+".json"), &usage, &usage.Box, "")
	return usage, err
}

// List reads the usage of every box, living or not. One unreadable file does not hide the others:
// they are returned together with the error.
func (s UsageStore) List() ([]Usage, error) {
	all, unreadable, err := readAll(s.folder, "usage", s.read)
	return all, errors.Join(err, unreadable)
}

// Put replaces a box's usage. The relay is the only writer once the box has a machine.
func (s UsageStore) Put(usage Usage) error {
	usage.Version = formatVersion
	return WriteFile(s.Path("usage", usage.Box+".json"), usage)
}
