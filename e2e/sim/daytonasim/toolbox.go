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

// toolbox simulates the proxy to the daemon in each sandbox.
type toolbox struct{ cloud *Cloud }

func (tb toolbox) routes() http.Handler {
	mux := http.NewServeMux()
	for path, handler := range map[string]func(*http.Request, *machine) any{
		"process/execute":   tb.execute,
		"files/upload-v2":   tb.uploadOne,
		"files/bulk-upload": tb.uploadMany,
	} {
		mux.HandleFunc("POST /toolbox/{id}/"+path, func(w http.ResponseWriter, r *http.Request) {
			if m, failure := tb.machineFor(r); m == nil {
				reply(w, r, failure)
			} else {
				reply(w, r, handler(r, m))
			}
		})
	}
	return mux
}

func (tb toolbox) machineFor(r *http.Request) (*machine, apiError) {
	tb.cloud.mu.Lock()
	defer tb.cloud.mu.Unlock()
	organization := tb.cloud.authenticate(r)
	switch s := tb.cloud.find(organization, r.PathValue("id")); {
	case organization == "":
		return nil, refuse(http.StatusUnauthorized, "Invalid credentials")
	case s == nil || s.ID != r.PathValue("id"):
		return nil, refuse(http.StatusNotFound, "Sandbox not found")
	case s.State != "started":
		return nil, refuse(http.StatusBadGateway, "Is the Sandbox started?")
	default:
		return s.machine, apiError{}
	}
}

// execute continues if the client disconnects.
func (tb toolbox) execute(r *http.Request, m *machine) any {
	request := struct {
		Command string
		Timeout int
	}{Timeout: defaultTimeout}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.Command == "" {
		return refuse(http.StatusBadRequest, "command is required")
	}
	ctx, cancel := context.WithTimeout(tb.cloud.ctx, time.Duration(request.Timeout)*time.Second)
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

func (tb toolbox) uploadOne(r *http.Request, m *machine) any {
	path := r.URL.Query().Get("path")
	if err := tb.write(m, path, r.Body); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	return map[string]string{"path": path}
}

// uploadMany takes parts in pairs: files[N].path, then files[N].file.
func (tb toolbox) uploadMany(r *http.Request, m *machine) any {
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
			err = tb.write(m, string(path), part)
		}
		if err != nil {
			return refuse(http.StatusBadRequest, "%v", err)
		}
	}
}

func (tb toolbox) write(m *machine, path string, from io.Reader) error {
	content, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	code, err := m.run(tb.cloud.ctx, bytes.NewReader(content), io.Discard, &stderr, "sh", "-c", `mkdir -p "$(dirname "$0")" && cat >"$0"`, path)
	if code != 0 {
		return fmt.Errorf("write %s: %s", path, &stderr)
	}
	return err
}
