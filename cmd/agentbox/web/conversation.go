package web

import (
	"strings"

	"agentbox/app/box"
	"agentbox/internal/agent"
)

const (
	entriesPerPage = 100
	maxEntry       = 32 << 10
)

type conversationView struct {
	Entries []agent.Entry `json:"entries"`
	Paging
}

// conversation returns one page, by default the last. It keeps only that page in memory.
func (s *Server) conversation(r *request) (any, error) {
	entries := []agent.Entry{}
	total := 0
	wanted := r.page()
	collect := func(entry agent.Entry) {
		total++
		if wanted > 0 && total > wanted*entriesPerPage {
			return
		}
		if total%entriesPerPage == 1 {
			entries = entries[:0]
		}
		if len(entry.Text) > maxEntry {
			entry.Text = strings.ToValidUTF8(entry.Text[:maxEntry], "") + "\n… `agentbox transcript` shows the rest."
		}
		entries = append(entries, entry)
	}
	err := s.ifRunning(r, func(c *box.Connection) error {
		if c.Box.Agent == nil {
			return nil
		}
		return c.Conversations().Transcript(r.Context(), collect)
	})
	if wanted <= 0 {
		wanted = total
	}
	return conversationView{Entries: entries, Paging: paging(wanted, total, entriesPerPage)}, err
}

// step is an entry. If it is a tool call, Result holds the call's result.
type step struct {
	agent.Entry
	Result string
}

func foldTools(entries []agent.Entry) (steps []step) {
	for _, entry := range entries {
		last := len(steps) - 1
		awaitsResult := last >= 0 && steps[last].Role == "tool" && steps[last].Result == ""
		if entry.Role == "result" && awaitsResult {
			steps[last].Result = entry.Text
		} else {
			steps = append(steps, step{Entry: entry})
		}
	}
	return steps
}
