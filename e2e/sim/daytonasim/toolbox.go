package daytonasim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// defaultTimeout ends a command whose request names no time.
const defaultTimeout = 10

func (c *Cloud) toolboxAPI() http.Handler {
	mux := http.NewServeMux()
	for path, handler := range map[string]func(*http.Request, *machine) any{
		"process/execute":   c.execute,
		"files/upload-v2":   c.uploadOne,
		"files/bulk-upload": c.uploadMany,
	} {
		mux.HandleFunc("POST /toolbox/{id}/"+path, func(w http.ResponseWriter, r *http.Request) {
			if m, refused := c.proxy(r); m == nil {
				reply(w, r, refused)
			} else {
				reply(w, r, handler(r, m))
			}
		})
	}
	return mux
}

func (c *Cloud) proxy(r *http.Request) (*machine, refusal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	organization := c.authenticate(r)
	switch s := c.find(organization, r.PathValue("id")); {
	case organization == "":
		return nil, refuse(http.StatusUnauthorized, "Invalid credentials")
	case s == nil || s.ID != r.PathValue("id"):
		return nil, refuse(http.StatusNotFound, "Sandbox not found")
	case s.State != "started":
		return nil, refuse(http.StatusBadGateway, "Is the Sandbox started?")
	default:
		return s.machine, refusal{}
	}
}

// execute goes on if the client hangs up.
func (c *Cloud) execute(r *http.Request, m *machine) any {
	request := struct {
		Command string
		Timeout int
	}{Timeout: defaultTimeout}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Command == "" {
		return refuse(http.StatusBadRequest, "command is required")
	}
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(request.Timeout)*time.Second)
	defer cancel()
	var output bytes.Buffer
	code, err := m.run(ctx, http.NoBody, &output, &output, "bash", "-c", request.Command)
	if ctx.Err() != nil {
		return refuse(http.StatusRequestTimeout, "command execution timeout")
	} else if err != nil {
		return refuse(http.StatusInternalServerError, "%v", err)
	}
	return map[string]any{"exitCode": code, "result": output.String()}
}

func (c *Cloud) uploadOne(r *http.Request, m *machine) any {
	path := r.URL.Query().Get("path")
	if err := c.write(m, path, r.Body); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return map[string]string{"path": path}
}

// uploadMany takes parts in pairs: files[N].path, then files[N].file.
func (c *Cloud) uploadMany(r *http.Request, m *machine) any {
	parts, err := r.MultipartReader()
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	for path := []byte(nil); ; {
		part, err := parts.NextPart()
		switch {
		case errors.Is(err, io.EOF):
			return struct{}{}
		case err != nil:
		case strings.HasSuffix(part.FormName(), ".path"):
			path, err = io.ReadAll(part)
		default:
			err = c.write(m, string(path), part)
		}
		if err != nil {
			return refuse(http.StatusBadRequest, "%v", err)
		}
	}
}

func (c *Cloud) write(m *machine, path string, from io.Reader) error {
	content, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	code, err := m.run(c.ctx, bytes.NewReader(content), io.Discard, &complaint, "sh", "-c", `mkdir -p "$(dirname "$0")" && cat >"$0"`, path)
	if code != 0 {
		return fmt.Errorf("write %s: %s", path, &complaint)
	}
	return err
}
