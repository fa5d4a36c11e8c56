package app

import (
	"context"
	"errors"
)

// InitEnv asks again which env files the project's boxes get, and refreshes those in its boxes.
func (a *App) InitEnv(_ context.Context, _ UI, _ Request) error {
	return errors.ErrUnsupported
}
