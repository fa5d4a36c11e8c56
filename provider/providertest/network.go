package providertest

import (
	"errors"
	"testing"

	"agentbox/provider"
)

// routedInterfaces lists the interfaces that have a route or an IPv6 address.
// Some kernels put tunnel devices in every namespace, which are down and have no address.
const routedInterfaces = `{ tail -n +2 /proc/net/route | cut -f1
	cat /proc/net/if_inet6 /proc/net/ipv6_route 2>/dev/null | grep -o '[^ ]*$'; echo lo; } | sort -u`

func noRouteLeavesOnlyLoopback(t *testing.T, in *Installation) {
	if !in.Traits().Isolates {
		if err := in.Create(in.ctx, provider.Spec{ID: NewID(), NoRoute: true}); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("no route from a provider that cannot isolate: %v", err)
		}
		return
	}
	m := in.New(provider.Spec{ID: NewID(), NoRoute: true})
	m.Prints(routedInterfaces, "lo")
	m.Do(in.Stop, provider.Stopped)
	m.Do(in.Start, provider.Running)
	m.Prints(routedInterfaces, "lo")
}
