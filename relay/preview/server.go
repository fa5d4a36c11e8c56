// Package preview serves the web pages of boxes to the host's browser, at http://NAME.localhost:PORT.
package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync"

	"agentbox/internal/link"
	"agentbox/internal/loopback"
	"agentbox/internal/store"
	"agentbox/relay"
)

const (
	// fileName is the file in the store that records the ports.
	fileName = "previews.json"
	// maxPorts limits how many different box ports have a preview at once.
	maxPorts = 64
	// Host ports are chosen above those that browsers block, and below the ephemeral ports.
	firstHostPort   = 20000
	hostPortCount   = 10000
	maxPortAttempts = 50
)

// Server serves the previews of all boxes. It serves only the ports that the user has asked for.
type Server struct {
	relay  *relay.Relay
	state  store.Store
	dialer *dialer

	mu sync.Mutex
	// ports is keyed by the port in the box. Port 0 means the port of whichever service the box exposes.
	ports map[int]*previewPort
}

// previewPort is a port on the host that forwards to one port number in several boxes. The host name selects the box.
type previewPort struct {
	Port int `json:"port"`
	// Boxes maps host names to the ids of boxes.
	Boxes map[string]string `json:"boxes"`
	// stop closes the listener. It is nil while there is none.
	stop context.CancelFunc
}

type previewsFile struct {
	Version int                  `json:"version"`
	Ports   map[int]*previewPort `json:"doors"`
}

// Resume returns a server that listens on the ports that the last relay used. If another program has taken one,
// the next `agentbox url` picks a new port and shows it to the user.
func Resume(r *relay.Relay, state store.Store) *Server {
	s := &Server{relay: r, state: state, dialer: newDialer(r), ports: map[int]*previewPort{}}
	var file previewsFile
	if err := store.ReadFile(state.Path(fileName), &file); err == nil {
		maps.Copy(s.ports, file.Ports)
	} else if !errors.Is(err, fs.ErrNotExist) {
		slog.Warn("read the saved previews; they will get new URLs", "error", err)
	}
	maps.DeleteFunc(s.ports, func(_ int, p *previewPort) bool { return p == nil || p.Boxes == nil })
	s.RemoveDestroyed()
	for boxPort, p := range s.ports {
		if len(p.Boxes) > 0 {
			if err := s.listen(p, boxPort, p.Port); err != nil {
				slog.Warn("serve a preview again", "error", err)
			}
		}
	}
	return s
}

// ServeURL serves relay.Client.Preview.
func (s *Server) ServeURL(w http.ResponseWriter, request *http.Request, id string) {
	port, err := strconv.ParseUint(request.URL.Query().Get("port"), 10, 16)
	var url string
	if err == nil {
		url, err = s.open(id, int(port))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_ = json.NewEncoder(w).Encode(url)
}

func (s *Server) open(id string, boxPort int) (string, error) {
	if boxPort == link.GatewayPort {
		return "", link.ErrGatewayPort
	}
	box, err := s.state.Get(id)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeDestroyedLocked()
	p := s.ports[boxPort]
	if p == nil {
		if len(s.ports) >= maxPorts {
			return "", fmt.Errorf("%d different ports have a preview already, which is the limit\n"+
				"Use `agentbox forward`, or destroy a box that you no longer need", maxPorts)
		}
		p = &previewPort{Boxes: map[string]string{}}
	}
	host := relay.PreviewHost(box)
	if owner, taken := p.Boxes[host]; taken && owner != id {
		return "", fmt.Errorf("%s is already the address of box %s\nUse `agentbox forward` for this one", host, owner)
	}
	if p.stop == nil {
		if err := s.listenOnFreePort(p, boxPort); err != nil {
			return "", fmt.Errorf("find a port for the preview: %w", err)
		}
	}
	s.ports[boxPort] = p
	p.Boxes[host] = id
	if err := store.WriteFile(s.state.Path(fileName), previewsFile{Version: store.DocumentVersion, Ports: s.ports}); err != nil {
		return "", fmt.Errorf("record the preview: %w", err)
	}
	return fmt.Sprintf("http://%s:%d", host, p.Port), nil
}

// listenOnFreePort listens on the host port that p had before if that is free, and otherwise on a random one.
func (s *Server) listenOnFreePort(p *previewPort, boxPort int) (err error) {
	if p.Port != 0 {
		if err := s.listen(p, boxPort, p.Port); err == nil {
			return nil
		}
	}
	for range maxPortAttempts {
		err = s.listen(p, boxPort, firstHostPort+rand.N(hostPortCount))
		if !errors.Is(err, loopback.ErrTaken) {
			break
		}
	}
	return err
}

func (s *Server) listen(p *previewPort, boxPort, hostPort int) error {
	listener, err := loopback.Listen(hostPort)
	if err != nil {
		return err
	}
	listening, stop := context.WithCancel(context.Background())
	p.Port = hostPort
	p.stop = stop
	s.relay.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, stop)()
		handler := func(w http.ResponseWriter, request *http.Request) { s.serve(w, request, p, boxPort) }
		if err := relay.ServeUntilDone(listening, listener, http.HandlerFunc(handler)); err != nil {
			slog.Warn("serve previews", "port", hostPort, "error", err)
		}
	})
	return nil
}

// boxAt returns the id of the box that p serves under a host name, or "".
func (s *Server) boxAt(p *previewPort, host string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return p.Boxes[host]
}

// RemoveDestroyed closes the host ports that only destroyed boxes were using.
func (s *Server) RemoveDestroyed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.removeDestroyedLocked()
}

// removeDestroyedLocked is RemoveDestroyed for a caller that holds the lock. The entry for exposed services keeps its
// host port, so that a new box with an old name gets the old URL.
func (s *Server) removeDestroyedLocked() {
	for boxPort, p := range s.ports {
		for host, id := range p.Boxes {
			if _, err := s.state.Get(id); errors.Is(err, store.ErrNotFound) {
				delete(p.Boxes, host)
			}
		}
		if len(p.Boxes) == 0 && p.stop != nil {
			p.stop()
			p.stop = nil
		}
		if len(p.Boxes) == 0 && boxPort != 0 {
			delete(s.ports, boxPort)
		}
	}
}
