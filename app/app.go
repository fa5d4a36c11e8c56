// Package app is the API of every front end. A front end parses its input, calls one function here, and prints the result.
package app

import (
	"io"

	"agentbox/app/box"
)

// App is one user's agentbox.
type App struct {
	host *box.Host
}

// Open finds the user's agentbox. It starts and contacts nothing.
func Open(notices io.Writer) (*App, error) {
	host, err := box.Open(notices)
	if err != nil {
		return nil, err
	}
	return &App{host: host}, nil
}

// Host gives the front ends the box layer.
func (a *App) Host() *box.Host { return a.host }
