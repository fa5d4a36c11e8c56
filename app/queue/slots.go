package queue

import (
	"fmt"
	"strconv"
	"strings"

	"agentbox/app/box/providers"

	"agentbox/internal/store"
	"agentbox/schema"
)

// Slots is how many agents may work at once: on each provider that has a limit of its own, and under "" on all the others together.
type Slots map[string]int

// SlotsIn reads the limits from the settings.
func SlotsIn(settings schema.Settings) (Slots, error) {
	slots := Slots{"": settings.MaxConcurrent}
	for _, entry := range settings.ProviderLimits {
		name, number, _ := strings.Cut(entry, "=")
		limit, err := strconv.Atoi(strings.TrimSpace(number))
		name = strings.TrimSpace(name)
		if err != nil || limit < 0 || !providers.Exists(name) {
			return nil, fmt.Errorf("the setting queue.providers has %q, which is not PROVIDER=NUMBER", entry)
		}
		slots[name] = limit
	}
	return slots, nil
}

// Pool is the key of the slots that a box takes from.
func (s Slots) Pool(b store.Box) string {
	name := providers.Join(b.Provider, b.Place)
	if _, limited := s[name]; limited {
		return name
	}
	return ""
}

// admit returns those of the waiting boxes, in order, for which a slot is left. A full provider does not block the others.
func (s Slots) admit(working, waiting []store.Box) (starting []store.Box) {
	taken := map[string]int{}
	for _, b := range working {
		taken[s.Pool(b)]++
	}
	for _, b := range waiting {
		if pool := s.Pool(b); taken[pool] < s[pool] {
			taken[pool]++
			starting = append(starting, b)
		}
	}
	return starting
}
