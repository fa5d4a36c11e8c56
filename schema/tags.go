package schema

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// keyed lists the fields of t, embedded ones included, to which the named tag gives a key.
func keyed(t reflect.Type, tag string) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		key := field.Tag.Get(tag)
		return key == "" || key == "-"
	})
}

// options lists the values that a field's jsonschema tag gives to a keyword.
func options(tag reflect.StructTag, keyword string) []string {
	var values []string
	for option := range strings.SplitSeq(tag.Get("jsonschema"), ",") {
		if name, value, _ := strings.Cut(option, "="); name == keyword {
			values = append(values, value)
		}
	}
	return values
}

func bound(tag reflect.StructTag, keyword string, otherwise float64) float64 {
	for _, value := range options(tag, keyword) {
		if number, err := strconv.ParseFloat(value, 64); err == nil {
			return number
		}
	}
	return otherwise
}
