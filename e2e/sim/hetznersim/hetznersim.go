// Package hetznersim simulates Hetzner Cloud: its REST API, and servers that run a real sshd.
//
// Each server is a container with a loopback address of its own, and each snapshot an image. An arm server
// has the host's architecture all the same. Of cloud-init, only what decides whether root can log in is simulated.
package hetznersim

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"agentbox/e2e/rig"
	"agentbox/e2e/sim"
)

// pageLimit is far below Hetzner's, so that every client meets a second page.
const pageLimit = 2

// Cloud is one project at a simulated Hetzner.
type Cloud struct {
	t          rig.T
	pool       *sim.Pool
	api        *httptest.Server
	port       string
	faults     sim.Faults
	wire       sim.Wire
	background sync.WaitGroup

	// mu guards all below, and all that it points to.
	mu        sync.Mutex
	tokens    []string
	serial    int64
	servers   []*server
	keys      []*schema.SSHKey
	firewalls []*firewall
	images    []*image
	actions   []*schema.Action
	quirks    Quirks
}

// Quirks are troubles that no single request shows.
type Quirks struct {
	// FailedBoot is the error code through which the action of an accepted create fails.
	FailedBoot string
	// DeafToShutdown has servers ignore the power button.
	DeafToShutdown bool
}

// Start returns a project with nothing in it.
func Start(t rig.T) *Cloud {
	t.Helper()
	// Holding the port on one address keeps other simulators from taking it on the servers' addresses.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("%v", err)
	}
	c := &Cloud{t: t, pool: sim.NewPool(t), port: strconv.Itoa(held.Addr().(*net.TCPAddr).Port), serial: 1000}
	c.images = stockImages(c.pool.Stock)
	c.NewToken()
	c.api = httptest.NewServer(c.faults.Before(c.routes()))
	t.Cleanup(func() {
		c.api.Close()
		c.mu.Lock()
		for _, s := range c.servers {
			s.listener.Close()
		}
		c.mu.Unlock()
		c.wire.Cut()
		c.background.Wait()
		held.Close()
	})
	return c
}

// NewToken returns another token for the project.
func (c *Cloud) NewToken() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	token := (rand.Text() + rand.Text() + rand.Text())[:64]
	c.tokens = append(c.tokens, token)
	return token
}

// Env has the first token.
func (c *Cloud) Env() map[string]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return map[string]string{"HCLOUD_ENDPOINT": c.api.URL + "/v1", "HCLOUD_TOKEN": c.tokens[0], "AGENTBOX_HETZNER_SSH_PORT": c.port}
}

// Faults stands in front of the REST API.
func (c *Cloud) Faults() *sim.Faults { return &c.faults }

// Wire carries SSH.
func (c *Cloud) Wire() *sim.Wire { return &c.wire }

// SetQuirks replaces those in force.
func (c *Cloud) SetQuirks(quirks Quirks) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.quirks = quirks
}

// Billed has "KIND NAME" for each server, key, firewall and snapshot.
func (c *Cloud) Billed() (billed []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.servers {
		billed = append(billed, "server "+s.Name)
	}
	for _, key := range c.keys {
		billed = append(billed, "key "+key.Name)
	}
	for _, f := range c.firewalls {
		billed = append(billed, "firewall "+f.Name)
	}
	for _, i := range c.images {
		if i.Type == "snapshot" {
			billed = append(billed, "snapshot "+i.Description)
		}
	}
	return billed
}

type object = map[string]any

// refusal is an answer in Hetzner's form for errors.
type refusal struct {
	status  int
	code    string
	details any
}

var (
	notFound = &refusal{status: http.StatusNotFound, code: "not_found"}
	taken    = &refusal{status: http.StatusConflict, code: "uniqueness_error"}
	locked   = &refusal{status: http.StatusLocked, code: "locked"}
)

func invalid(field, why string) *refusal {
	return &refusal{status: http.StatusUnprocessableEntity, code: "invalid_input", details: object{"fields": []object{{"name": field, "messages": []string{why}}}}}
}

type handler func(*http.Request) (answer any, refused *refusal)

func (c *Cloud) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /v1/pricing":                            pricing,
		"GET /v1/server_types":                       listSizes,
		"GET /v1/actions":                            c.listActions,
		"POST /v1/servers":                           c.createServer,
		"GET /v1/servers":                            c.listServers,
		"GET /v1/servers/{id}":                       c.onServer(func(s *server, _ *http.Request) any { return object{"server": s} }),
		"DELETE /v1/servers/{id}":                    c.onServer(c.deleteServer),
		"POST /v1/servers/{id}/actions/poweron":      c.onServer(c.powerOn),
		"POST /v1/servers/{id}/actions/poweroff":     c.onServer(c.powerOff),
		"POST /v1/servers/{id}/actions/shutdown":     c.onServer(c.shutDown),
		"POST /v1/servers/{id}/actions/create_image": c.onServer(c.createImage),
		"GET /v1/images":                             c.listImages,
		"GET /v1/images/{id}":                        c.getImage,
		"DELETE /v1/images/{id}":                     c.deleteImage,
		"POST /v1/ssh_keys":                          c.createKey,
		"GET /v1/ssh_keys":                           c.listKeys,
		"DELETE /v1/ssh_keys/{id}":                   c.deleteKey,
		"POST /v1/firewalls":                         c.createFirewall,
		"GET /v1/firewalls":                          c.listFirewalls,
		"DELETE /v1/firewalls/{id}":                  c.deleteFirewall,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { c.serve(w, r, handle) })
	}
	return mux
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request, handle handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var answer any
	status, refused := http.StatusOK, &refusal{status: http.StatusUnauthorized, code: "unauthorized"}
	if slices.Contains(c.tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
		answer, refused = handle(r)
	}
	switch {
	case refused != nil:
		status = refused.status
		answer = object{"error": object{"code": refused.code, "message": strings.ReplaceAll(refused.code, "_", " "), "details": refused.details}}
	case answer == nil:
		w.WriteHeader(http.StatusNoContent)
		return
	case r.Method == http.MethodPost:
		status = http.StatusCreated
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // A client that has gone needs no answer.
}

func (c *Cloud) newID() int64 {
	c.serial++
	return c.serial
}

// named reports whether a request's path has the id.
func named(r *http.Request, id int64) bool { return r.PathValue("id") == strconv.FormatInt(id, 10) }

var labelValue = regexp.MustCompile(`^([a-zA-Z0-9]([\w.-]{0,61}[a-zA-Z0-9])?)?$`)

// decode reads a request that has labels, and returns them.
func decode(r *http.Request, request any, labels **map[string]string) (map[string]string, *refusal) {
	if err := json.NewDecoder(r.Body).Decode(request); err != nil {
		return nil, &refusal{status: http.StatusBadRequest, code: "json_error"}
	}
	if *labels == nil {
		return map[string]string{}, nil
	}
	for key, value := range **labels {
		if !labelValue.MatchString(value) {
			return nil, invalid("labels", fmt.Sprintf("the value of %s is not valid", key))
		}
	}
	return **labels, nil
}

// selected applies a request's label selector, whose terms are "key" and "key=value".
func selected(r *http.Request, labels map[string]string) bool {
	for _, term := range strings.FieldsFunc(r.URL.Query().Get("label_selector"), func(r rune) bool { return r == ',' }) {
		key, want, exact := strings.Cut(term, "=")
		if got, has := labels[key]; !has || exact && got != want {
			return false
		}
	}
	return true
}

// page answers with the asked-for part of the items that are wanted.
func page[Item any](r *http.Request, key string, all []Item, wanted func(Item) bool) (any, *refusal) {
	items := slices.DeleteFunc(append([]Item{}, all...), func(item Item) bool { return !wanted(item) })
	number, _ := strconv.Atoi(r.URL.Query().Get("page")) // None is the first.
	number = max(number, 1)
	from := min((number-1)*pageLimit, len(items))
	to := min(number*pageLimit, len(items))
	pagination := object{"page": number, "per_page": pageLimit, "next_page": nil, "total_entries": len(items)}
	if to < len(items) {
		pagination["next_page"] = number + 1
	}
	return object{key: items[from:to], "meta": object{"pagination": pagination}}, nil
}
