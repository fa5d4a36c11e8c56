package schema

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// readText takes any scalar as it is written, so that 1.10 and 007 keep their zeros.
func readText(r *report, n *yaml.Node, path string, tag reflect.StructTag) string {
	if !r.expect(n, path, isScalar(n), "text") {
		return ""
	}
	if choices := options(tag, "enum"); len(choices) > 0 && !slices.Contains(choices, n.Value) {
		r.fail(n, path, "%.60q is not one of %s%s", n.Value, strings.Join(choices, ", "), r.suggest(n.Value, choices))
	}
	if p, ok := textPatterns[tag.Get("pattern")]; ok && !regexp.MustCompile(p.source).MatchString(n.Value) {
		r.fail(n, path, "%.60q is not %s", n.Value, p.description)
	}
	if n.Value == "" && len(options(tag, "minLength")) > 0 {
		r.fail(n, path, "cannot be empty")
	}
	if strings.ContainsRune(n.Value, 0) {
		r.fail(n, path, "cannot hold a NUL character")
	}
	return n.Value
}

func readNumber(r *report, n *yaml.Node, path string, tag reflect.StructTag) float64 {
	// Decimal comes first: the library would read 0100 as octal, which YAML 1.2 does not.
	number, err := strconv.ParseFloat(n.Value, 64)
	if err != nil && n.Tag == "!!int" {
		err = n.Decode(&number)
	}
	isNumber := err == nil && (n.Tag == "!!int" || n.Tag == "!!float")
	if !r.expect(n, path, isNumber && math.Abs(number) < 1<<53, "a number") {
		return 0
	}
	least := bound(tag, "minimum", math.Inf(-1))
	most := bound(tag, "maximum", math.Inf(1))
	switch {
	case least == most && number != least:
		r.fail(n, path, "must be %.0f, not %s", least, n.Value)
	case number < least:
		r.fail(n, path, "must be at least %.0f, not %s", least, n.Value)
	case number > most:
		r.fail(n, path, "must be at most %.0f, not %s", most, n.Value)
	}
	return number
}

// readMode reads octal, except that a bare number is decimal, as YAML has it: 384 is 0o600.
func readMode(r *report, n *yaml.Node, path string) uint64 {
	digits := strings.TrimPrefix(n.Value, "0o")
	base := 8
	if n.Tag == "!!int" && !strings.HasPrefix(n.Value, "0") {
		base = 10
	}
	mode, err := strconv.ParseUint(digits, base, 9)
	meantAsOctal := err != nil && modePattern().MatchString(digits) || slices.Contains([]uint64{400, 440, 444, 500}, mode)
	if base == 10 && meantAsOctal {
		r.fail(n, path, "YAML reads %s as a decimal number: write 0o%[1]s", n.Value)
	} else {
		r.expect(n, path, err == nil, "permissions from 0o000 to 0o777")
	}
	return mode
}

func readSize(r *report, n *yaml.Node, path string, unit float64) int64 {
	if !r.expect(n, path, isScalar(n), "a size such as 512m or 4g") {
		return 0
	}
	count, err := parseSize(n.Value, unit)
	if err != nil {
		r.fail(n, path, "%v", err)
	}
	return count
}
