//go:build !linux

package local

import (
	"context"
	"errors"
	"io"

	"agentbox/provider"
	"agentbox/provider/internal/outage"
)

var errNotLinux = outage.Mark(errors.New(
	"the local provider needs bubblewrap, which runs only on Linux: start Docker and pass --provider docker"))

// Open returns a provider that has no machines and can make none.
func Open(provider.Config) (provider.Provider, error) { return absent{}, nil }

type absent struct{}

func (absent) Place() string                                            { return place }
func (absent) Traits() provider.Traits                                  { return traits }
func (absent) Check(context.Context) (string, error)                    { return "", errNotLinux }
func (absent) Create(context.Context, provider.Spec) error              { return errNotLinux }
func (absent) Dial(context.Context, string) (io.ReadWriteCloser, error) { return nil, errNotLinux }
func (absent) State(context.Context, string) (provider.State, error)    { return provider.Missing, nil }
func (absent) Stop(context.Context, string) error                       { return errNotLinux }
func (absent) Start(context.Context, string) error                      { return errNotLinux }
func (absent) Destroy(context.Context, string) error                    { return nil }
func (absent) List(context.Context) ([]string, error)                   { return nil, nil }
