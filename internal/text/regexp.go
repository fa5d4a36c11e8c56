package text

import (
	"regexp"
	"sync"
)

// LazyRegexp compiles on first use, so that not every start of the program pays for it.
func LazyRegexp(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}
