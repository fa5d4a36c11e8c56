package schema

import (
	"agentbox/internal/text"
	"fmt"
	"math"
	"strconv"
	"strings"
)

const mib = 1 << 20

var sizePattern = text.LazyRegexp(`^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?)?$`)

// ParseMiB reads a size such as 512m or 1.5GiB, rounding up. A bare number counts MiB, and "" is 0.
func ParseMiB(size string) (int, error) {
	if size == "" {
		return 0, nil
	}
	count, err := parseSize(size, mib)
	return int(count), err
}

// parseSize converts a size to units of so many bytes.
// A bare number is in those units already. It rounds up, since 0 often means no limit.
func parseSize(size string, unit float64) (int64, error) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(size))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size such as 512m or 4g", size)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		number *= math.Pow(1024, float64(strings.Index("kmgt", match[2])+1)) / unit
	}
	if err != nil || number*unit > 1<<50 {
		return 0, fmt.Errorf("%q is too large: the limit is 1024t", size)
	}
	return int64(math.Ceil(number)), nil
}
