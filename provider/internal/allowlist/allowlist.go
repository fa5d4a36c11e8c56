// Package allowlist keeps, in a file for each machine, what a provider must remember about its firewall.
package allowlist

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentbox/internal/network"
	"agentbox/provider"
)

// Record is one machine's file. That of a machine with no firewall is the zero value.
type Record struct {
	Firewall  provider.Firewall `json:"firewall"`
	Endpoints []string          `json:"endpoints,omitempty"`
	// Resolvers are the machine's name servers, which may be private.
	Resolvers []netip.AddrPort `json:"resolvers,omitempty"`
	// LoadedFor names the start of the machine that has been given the rules, where each start needs them anew.
	LoadedFor string `json:"loadedFor,omitempty"`
	// Blocked are the ranges in those rules.
	Blocked []netip.Prefix `json:"blocked,omitempty"`
}

func path(config provider.Config, id string) string {
	return filepath.Join(config.Dir, "firewall-"+id+".json")
}

// Read returns a machine's record. A damaged one counts as none: it opens nothing, and does not keep the user from the box.
func Read(config provider.Config, id string) (Record, error) {
	var record Record
	data, err := os.ReadFile(path(config, id))
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	}
	if json.Unmarshal(data, &record) != nil {
		record = Record{}
	}
	return record, err
}

// Write replaces a machine's record.
func Write(config provider.Config, id string, record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path(config, id), data, 0o600)
}

// Remove deletes a machine's record, if it has one.
func Remove(config provider.Config, id string) error { return os.RemoveAll(path(config, id)) }

// Resolve gives the addresses of the endpoints as they are now, and tells the user of each name that has none.
func Resolve(ctx context.Context, config provider.Config, names []string) ([]netip.AddrPort, error) {
	endpoints, err := network.ParseEndpoints(names)
	if err != nil {
		return nil, err
	}
	open, unresolved := network.Resolve(ctx, net.DefaultResolver.LookupNetIP, endpoints)
	for _, endpoint := range unresolved {
		fmt.Fprintf(config.Progress, "%s has no address that the box's firewall can open. If it is private, allow it by its address.\n", endpoint)
	}
	return open, nil
}
