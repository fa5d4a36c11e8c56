// Package app is the API of every front end. A front end parses its input, calls one function here, and prints the result.
package app

import (
	"io"

	"agentbox/app/box"
	"agentbox/app/queue"
)

// App is one user's agentbox. Its fields are groups of operations with one subject each.
type App struct {
	Tasks queue.Fleet

	host *box.Host
}

// Open finds the user's agentbox. It starts and contacts nothing.
func Open(notices io.Writer) (*App, error) {
	host, err := box.Open(notices)
	if err != nil {
		return nil, err
	}
	return &App{
		Tasks: queue.Fleet{Host: host},
		host:  host,
	}, nil
}

// Host gives the front ends the box layer.
func (a *App) Host() *box.Host { return a.host }
