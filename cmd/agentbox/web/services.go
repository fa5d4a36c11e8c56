package web

import (
	"cmp"
	"io"

	"agentbox/app/box"
	"agentbox/app/queue"
	"agentbox/internal/guestapi"
)

const (
	logLines = 200
	maxLog   = 1 << 20
)

type servicesView struct {
	guestapi.Supervision
	Preview string `json:"preview,omitempty"`
	// Log is the end of Unit's output.
	Unit string `json:"unit,omitempty"`
	Log  string `json:"log"`
}

func (s *Server) services(r *request) (any, error) {
	return look(r, func(c *box.Connection) (v servicesView, err error) {
		if v.Supervision, err = c.Supervision(r.Context()); err != nil || len(v.Units) == 0 {
			v.Units = []guestapi.Unit{}
			return v, err
		}
		for _, unit := range v.Units {
			if unit.Port != 0 && v.Preview == "" {
				if v.Preview, err = c.URL(r.Context(), 0); err != nil {
					return v, err
				}
			}
		}
		v.Unit = cmp.Or(r.FormValue("unit"), v.Units[len(v.Units)-1].Name)
		v.Log, _, err = queue.Head(maxLog, func(out io.Writer) error {
			return c.Logs(r.Context(), guestapi.LogRequest{Unit: v.Unit, Lines: logLines}, out)
		})
		return v, err
	})
}
