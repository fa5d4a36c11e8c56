package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"unicode"
)

const maxMessage = 500

// Error is a response with a status outside 2xx.
type Error struct {
	Status int
	Header http.Header
	// Code and Message are the vendor's, from the top of the body or from its "error" object. Both are safe to print.
	Code, Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Message, e.Status) }

// noResponseError is a call that got no usable response.
type noResponseError struct{ error }

func (e *noResponseError) Unwrap() error { return e.error }

// Status is the HTTP status behind err, or 0.
func Status(err error) int {
	if httpErr, ok := errors.AsType[*Error](err); ok {
		return httpErr.Status
	}
	return 0
}

// Uncertain reports whether the server may have carried out a call that failed.
func Uncertain(err error) bool {
	var noResponse *noResponseError
	return errors.As(err, &noResponse) || Status(err) >= http.StatusInternalServerError
}

func parseError(response *http.Response, reply []byte, token string) *Error {
	var body map[string]any
	_ = json.Unmarshal(reply, &body) // If the body is not JSON, such as a proxy's error page, report only the status.
	if inner, ok := body["error"].(map[string]any); ok {
		body = inner
	}
	return &Error{
		Status:  response.StatusCode,
		Header:  response.Header,
		Code:    printable(body["code"], token),
		Message: cmp.Or(printable(body["message"], token), http.StatusText(response.StatusCode)),
	}
}

func printable(value any, token string) string {
	if value == nil {
		return ""
	}
	message := fmt.Sprint(value)
	if token != "" {
		message = strings.ReplaceAll(message, token, "[token]")
	}
	words := strings.FieldsFunc(message, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxMessage, strings.Join(words, " "))
}

// CheckBase refuses an address to which a token could not be sent safely: one that is neither HTTPS nor on loopback.
func CheckBase(base string) error {
	address, err := url.Parse(base)
	hasHost := err == nil && address.Host != ""
	if !hasHost || address.User != nil || address.RawQuery != "" || address.Fragment != "" {
		return errors.New("it is not an address such as https://host/path")
	}
	ip, err := netip.ParseAddr(address.Hostname())
	loopback := address.Hostname() == "localhost" || err == nil && ip.IsLoopback()
	if address.Scheme == "https" || address.Scheme == "http" && loopback {
		return nil
	}
	return errors.New("it must start with https://, unless it is on this machine")
}
