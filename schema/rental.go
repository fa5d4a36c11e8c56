package schema

import (
	"agentbox/internal/text"
	"cmp"
	"strings"
)

// perProvider matches madarco/agentbox's keys for one provider's size or location.
var perProvider = text.LazyRegexp(`^box\.(size[A-Z]\w+|[a-z]+(Location|Region))$`)

// Rental returns the size and the location that the user has set for a provider's machines.
// A key for that provider overrides the general one. The repository's size is left out, as it needs consent.
func (s Settings) Rental(provider string) (size, location string) {
	lookup := func(key string) string { return s.rental[strings.ToLower("box."+key)] }
	return cmp.Or(lookup("size"+provider), lookup("size")), cmp.Or(lookup(provider+"Location"), lookup(provider+"Region"), lookup("location"))
}

func (s *Settings) applyRental(values layer, source Layer) {
	for key, value := range values {
		if source != LayerRepository && (key == "box.size" || key == "box.location" || perProvider().MatchString(key)) {
			s.rental[strings.ToLower(key)], _ = value.(string)
		}
	}
}
