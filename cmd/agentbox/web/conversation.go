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

// conversation holds one page at a time, and gives the last unless another is asked for.
func (s *Server) conversation(r *request) (any, error) {
	return look(r, func(c *box.Connection) (v conversationView, err error) {
		total := 0
		wanted := r.page()
		v.Entries = []agent.Entry{}
		if c.Box.Agent != nil {
			err = c.Transcript(r.Context(), func(entry agent.Entry) {
				total++
				if wanted > 0 && total > wanted*entriesPerPage {
					return
				} else if total%entriesPerPage == 1 {
					v.Entries = v.Entries[:0]
				}
				if len(entry.Text) > maxEntry {
					entry.Text = strings.ToValidUTF8(entry.Text[:maxEntry], "") + "\n… `agentbox transcript` shows the rest."
				}
				v.Entries = append(v.Entries, entry)
			})
		}
		if wanted <= 0 {
			wanted = total
		}
		v.Paging = paging(wanted, total, entriesPerPage)
		return v, err
	})
}

// step is an entry, with the result that belongs to it if it is a call of a tool.
type step struct {
	agent.Entry
	Result string
}

func foldTools(entries []agent.Entry) (steps []step) {
	for _, entry := range entries {
		if last := len(steps) - 1; entry.Role == "result" && last >= 0 && steps[last].Role == "tool" && steps[last].Result == "" {
			steps[last].Result = entry.Text
		} else {
			steps = append(steps, step{Entry: entry})
		}
	}
	return steps
}
