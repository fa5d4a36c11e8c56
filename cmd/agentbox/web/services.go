package web

import (
	"cmp"
	"io"

	"agentbox/app"
	"agentbox/app/box"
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
	var v servicesView
	err := s.ifRunning(r, func(c *box.Connection) (err error) {
		v.Supervision, err = c.Services().Status(r.Context())
		if err != nil || len(v.Units) == 0 {
			v.Units = []guestapi.Unit{}
			return err
		}
		for _, unit := range v.Units {
			if unit.Port != 0 && v.Preview == "" {
				if v.Preview, err = c.Services().URL(r.Context(), 0); err != nil {
					return err
				}
			}
		}
		v.Unit = cmp.Or(r.FormValue("unit"), v.Units[len(v.Units)-1].Name)
		v.Log, _, err = app.Head(maxLog, func(out io.Writer) error {
			return c.Services().Logs(r.Context(), guestapi.LogRequest{Unit: v.Unit, Lines: logLines}, out)
		})
		return err
	})
	return v, err
}
