package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"

	"agentbox/internal/link"
	"agentbox/internal/loopback"
	"agentbox/internal/store"
)

const (
	previewsVersion = 1
	// maxDoors bounds the different ports of boxes that have a preview at one time.
	maxDoors = 64
	// A door's port lies above those that browsers block, and below those that systems hand out.
	firstDoorPort, doorPorts = 20000, 10000
	maxPortAttempts          = 50
	maxLabel                 = 63
)

var (
	plainLabel = regexp.MustCompile(`^[a-z0-9-]*[a-z0-9]$`)
	notInLabel = regexp.MustCompile(`[^a-z0-9]+`)
)

// previews serves boxes' web pages to the host's browser. Only what the user has asked for is served.
type previews struct {
	relay *relay
	dials *previewDialer

	mu sync.Mutex
	// doors is keyed by the port in the box. 0 stands for whichever is exposed.
	doors map[int]*door
}

// door is a port on the host that leads to one port of several boxes, told apart by host name.
type door struct {
	Port int `json:"port"`
	// Boxes maps host names to the ids of boxes.
	Boxes map[string]string `json:"boxes"`
	// shut is nil unless the door is listening.
	shut context.CancelFunc
}

type previewsFile struct {
	Version int           `json:"version"`
	Doors   map[int]*door `json:"doors"`
}

// PreviewHost is the host name of a box: one label under localhost. A dot would share cookies with
// another box, and some servers refuse an underscore, so such a name is made plain, and unique by the id.
func PreviewHost(box store.Box) string {
	label := strings.ToLower(box.Name)
	if !plainLabel.MatchString(label) {
		suffix := "-" + box.ID[:6]
		label = notInLabel.ReplaceAllString(label, "-")
		label = strings.TrimRight(label[:min(len(label), maxLabel-len(suffix))], "-") + suffix
	}
	return label + ".localhost"
}

// resumePreviews listens where the last relay did. A port that has been taken since waits for the
// next `agentbox url`, which can tell the user the new one.
func resumePreviews(r *relay) *previews {
	p := &previews{relay: r, dials: newPreviewDialer(r), doors: map[int]*door{}}
	if err := p.load(); err != nil {
		slog.Warn("read the previews, which get new addresses", "error", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep()
	for boxPort, d := range p.doors {
		if len(d.Boxes) > 0 {
			if err := p.listen(d, boxPort, d.Port); err != nil {
				slog.Warn("serve a preview again", "error", err)
			}
		}
	}
	return p
}

// answer gives a command the URL of a box's port.
func (p *previews) answer(w http.ResponseWriter, request *http.Request, id string) {
	port, err := strconv.ParseUint(request.URL.Query().Get("port"), 10, 16)
	var url string
	if err == nil {
		url, err = p.open(id, int(port))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	_ = json.NewEncoder(w).Encode(url)
}

func (p *previews) open(id string, boxPort int) (string, error) {
	if boxPort == link.GatewayPort {
		return "", link.ErrGatewayPort
	}
	box, err := p.relay.Store.Get(id)
	if err != nil {
		return "", err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep()
	d := p.doors[boxPort]
	if d == nil {
		if len(p.doors) >= maxDoors {
			return "", fmt.Errorf("%d different ports have a preview already, which is the limit\nUse `agentbox forward`, or destroy a box that you no longer need", maxDoors)
		}
		d = &door{Boxes: map[string]string{}}
	}
	host := PreviewHost(box)
	if owner, taken := d.Boxes[host]; taken && owner != id {
		return "", fmt.Errorf("%s already leads to box %s\nUse `agentbox forward` for this one", host, owner)
	}
	if d.shut == nil {
		if err := p.listenAnywhere(d, boxPort); err != nil {
			return "", fmt.Errorf("find a port for the preview: %w", err)
		}
	}
	p.doors[boxPort] = d
	d.Boxes[host] = id
	return fmt.Sprintf("http://%s:%d", host, d.Port), p.save()
}

// listenAnywhere prefers the port that the door had.
func (p *previews) listenAnywhere(d *door, boxPort int) (err error) {
	if d.Port != 0 && p.listen(d, boxPort, d.Port) == nil {
		return nil
	}
	for range maxPortAttempts {
		if err = p.listen(d, boxPort, firstDoorPort+rand.N(doorPorts)); !errors.Is(err, loopback.ErrTaken) {
			break
		}
	}
	return err
}

func (p *previews) listen(d *door, boxPort, hostPort int) error {
	listener, err := loopback.Listen(hostPort)
	if err != nil {
		return err
	}
	open, shut := context.WithCancel(context.Background())
	d.Port = hostPort
	d.shut = shut
	p.relay.background(func(ctx context.Context) {
		defer context.AfterFunc(ctx, shut)()
		handler := func(w http.ResponseWriter, request *http.Request) { p.serve(w, request, d, boxPort) }
		if err := serveHTTP(open, listener, http.HandlerFunc(handler)); err != nil {
			slog.Warn("serve previews", "port", hostPort, "error", err)
		}
	})
	return nil
}

// boxAt returns the id of the box that a door leads to under a host name.
func (p *previews) boxAt(d *door, host string) (id string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	id, ok = d.Boxes[host]
	return id, ok
}

// tidy frees the ports that only destroyed boxes were using.
func (p *previews) tidy() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep()
}

// sweep forgets destroyed boxes. The door to exposed services keeps its number, so that a new box
// with an old name has the old URL.
func (p *previews) sweep() {
	for boxPort, d := range p.doors {
		for host, id := range d.Boxes {
			if _, err := p.relay.Store.Get(id); errors.Is(err, store.ErrNotFound) {
				delete(d.Boxes, host)
			}
		}
		if len(d.Boxes) == 0 && d.shut != nil {
			d.shut()
			d.shut = nil
		}
		if len(d.Boxes) == 0 && boxPort != 0 {
			delete(p.doors, boxPort)
		}
	}
}

func (p *previews) path() string { return p.relay.Store.Path("previews.json") }

func (p *previews) load() error {
	data, err := os.ReadFile(p.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var file previewsFile
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	} else if file.Version > previewsVersion {
		return errors.New("a newer agentbox wrote them")
	}
	for boxPort, d := range file.Doors {
		if d != nil && d.Boxes != nil {
			p.doors[boxPort] = d
		}
	}
	return nil
}

func (p *previews) save() error {
	data, err := json.MarshalIndent(previewsFile{Version: previewsVersion, Doors: p.doors}, "", "  ")
	if err == nil {
		err = renameio.WriteFile(p.path(), append(data, '\n'), 0o600, renameio.WithTempDir(p.relay.Store.Path()))
	}
	if err != nil {
		return fmt.Errorf("record the preview: %w", err)
	}
	return nil
}
