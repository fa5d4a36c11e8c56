package agent

import (
	"slices"
	"strings"
)

// hasOption reports whether one of the options comes before any "--".
func hasOption(args []string, options ...string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(options, arg) })
}

// optionValues returns the values of an option before any "--", in each way of writing them.
func optionValues(args []string, long, short string) (values []string) {
	for i, arg := range args {
		switch {
		case arg == "--":
			return values
		case arg == long, short != "" && arg == short:
			values = append(values, args[i+1:min(i+2, len(args))]...)
		case strings.HasPrefix(arg, long+"="):
			values = append(values, strings.TrimPrefix(arg, long+"="))
		case short != "" && strings.HasPrefix(arg, short):
			values = append(values, strings.TrimPrefix(strings.TrimPrefix(arg, short), "="))
		}
	}
	return values
}

// optionValue returns an option's last value, or "".
func optionValue(args []string, long, short string) string {
	values := optionValues(args, long, short)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}
