package supervisor

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"agentbox/internal/guestapi"
)

// Logs writes the end of a unit's log to out, without colours. With Follow it goes on until ctx ends. A slow reader
// never blocks the unit: it misses whatever was rotated out meanwhile.
func (s *Supervisor) Logs(ctx context.Context, request guestapi.LogRequest, out io.Writer) error {
	log, err := s.chooseLog(request.Unit)
	if err != nil {
		return err
	}
	log.mu.Lock()
	output, err := log.last(2 * maxLog)
	output = lastLines(output, request.Lines)
	for {
		sent := log.written
		grew := log.grew.Next()
		log.mu.Unlock()
		if err == nil {
			_, err = out.Write(colour().ReplaceAll(output, nil))
		}
		if err != nil || !request.Follow {
			return err
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		log.mu.Lock()
		output, err = log.last(log.written - sent)
	}
}

// chooseLog finds a unit's log. An empty name means the exposed service, the only service, or the only unit.
func (s *Supervisor) chooseLog(name string) (*logFile, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name != "" {
		u, err := s.find(name)
		if err != nil {
			return nil, err
		}
		return u.log, nil
	}
	var candidates []*unit
	for _, u := range s.units {
		if u.spec.port() != 0 {
			return u.log, nil
		} else if u.spec.service != nil || len(s.units) == 1 {
			candidates = append(candidates, u)
		}
	}
	if len(candidates) != 1 {
		return nil, fmt.Errorf("name a task or service: %s", s.describeNames())
	}
	return candidates[0].log, nil
}

// lastLines keeps everything if count is negative.
func lastLines(output []byte, count int) []byte {
	if count < 0 {
		return output
	}
	start := len(output)
	for ; count > 0 && start > 0; count-- {
		start = bytes.LastIndexByte(output[:start-1], '\n') + 1
	}
	return output[start:]
}
