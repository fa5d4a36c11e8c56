package agent

import (
	"context"
	"slices"
)

// noScanner finds nothing. It is for a set-up that is read only for the names of its servers.
type noScanner struct{}

func (noScanner) File(string, []byte) ([][2]int, error) { return nil, nil }
func (noScanner) Command(string) ([][2]int, error)      { return nil, nil }

// findUnknownServers returns the allowed names that no agent has a server for. It reads the other agents'
// settings only if a name is left, and their plugins and skills and the project's files only if one is left after that.
func (s *Setup) findUnknownServers(ctx context.Context, own Agent) ([]string, error) {
	unknown := s.withoutKnownServers(slices.Clone(s.AllowedServers))
	for _, settingsOnly := range []bool{true, false} {
		for _, a := range All {
			if len(unknown) == 0 || a.Name == own.Name {
				continue
			}
			other := &Setup{Host: Host{Home: s.Home, Project: s.Project, Scanner: noScanner{}}, full: settingsOnly}
			a.CollectSetup(other)
			if err := other.scanCopies(ctx); err != nil {
				return nil, err
			}
			unknown = other.withoutKnownServers(unknown)
		}
	}
	if len(unknown) == 0 {
		return nil, nil
	}
	// Whether git ignores a file makes no difference to the names in it.
	var everything Checkout
	for _, entry := range projectEntries {
		everything.Ignored = append(everything.Ignored, entry.name)
	}
	project, err := GatherProjectSetup(ctx, Host{Home: s.Home, Project: s.Project, Scanner: noScanner{}}, everything)
	if err != nil {
		return nil, err
	}
	return project.withoutKnownServers(unknown), nil
}

func (s *Setup) withoutKnownServers(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(s.serverNames, name) })
}
