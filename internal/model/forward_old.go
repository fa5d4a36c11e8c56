package model

import (
	"net/http"
	"strings"
)

// Caller is replaced by agent.Caller.
func (a API) Caller(header http.Header) string {
	if strings.Contains(header.Get(KeyHeader)+header.Get("Authorization"), "opencode-"+Placeholder) {
		return "opencode"
	}
	return a.Agent
}
