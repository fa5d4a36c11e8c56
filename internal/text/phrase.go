package text

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Bytes gives a size in binary units: "512 B", "1.5 MiB", "2 GiB".
func Bytes(n int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	size := float64(n)
	// The limit is the least size that would be rounded to 1024.
	for math.Abs(size) >= 1023.95 {
		size /= 1024
		units = units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}

// Count gives a number with its noun, which must have a regular plural: "1 file", "2 boxes", "3 entries".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case endsInAny(noun, "s", "x", "z", "ch", "sh"):
		noun += "es"
	case endsInAny(noun, "y") && !endsInAny(noun, "ay", "ey", "oy", "uy"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func endsInAny(s string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(s, ending) })
}

// Some lists at most limit names, each through Line, and counts the rest: "a, b and 3 more".
// It shows the first name whatever the limit.
func Some(names []string, limit int) string {
	var parts []string
	for _, name := range names[:min(len(names), max(limit, 1))] {
		parts = append(parts, Line(name))
	}
	if rest := len(names) - len(parts); rest > 0 {
		parts = append(parts, fmt.Sprintf("%d more", rest))
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}
