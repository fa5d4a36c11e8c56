package app

import (
	"context"
	"strings"

	"agentbox/app/box"
	"agentbox/internal/network"
	"agentbox/internal/store"
)

// AllowEndpoints lets a box reach more endpoints, each given as HOST[:PORT], at once.
func (a *App) AllowEndpoints(ctx context.Context, b store.Box, hosts []string) (Result, error) {
	if len(hosts) == 0 {
		return Result{}, Invalidf("name an endpoint for box %s to reach, such as example.com:443", b.Name)
	}
	endpoints, err := network.ParseEndpoints(hosts)
	if err != nil {
		return Result{}, InputError{Err: err}
	}
	allowed := strings.Join(network.Strings(endpoints), ", ")
	return resultf("Box %s may now reach %s.", b.Name, allowed), box.AllowEndpoints(ctx, a.host, b, endpoints)
}
