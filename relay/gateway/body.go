package gateway

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	// maxModelRequest limits one call, before and after decompression.
	maxModelRequest = 64 << 20
	// maxModelMemory limits the total size of one box's open calls. Further calls wait.
	maxModelMemory = 4 * maxModelRequest
)

var errModelRequestTooLarge = refusal{
	status: http.StatusRequestEntityTooLarge,
	kind:   "request_too_large",
	cause:  fmt.Errorf("a model call is limited to %d MiB", maxModelRequest>>20),
}

// readModelRequest returns a call's body, decompressed. It counts against memory until release is called.
func readModelRequest(w http.ResponseWriter, request *http.Request, memory *semaphore.Weighted) (body []byte, release func(), err error) {
	encoding := contentEncoding(request.Header)
	reserved := request.ContentLength
	if reserved > maxModelRequest {
		return nil, nil, errModelRequestTooLarge
	}
	if reserved < 0 || encoding != "" {
		reserved = maxModelRequest
	}
	if err := memory.Acquire(request.Context(), reserved); err != nil {
		return nil, nil, err
	}
	body, err = readDecoded(w, http.MaxBytesReader(w, request.Body, maxModelRequest), encoding)
	if err != nil {
		memory.Release(reserved)
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return nil, nil, errModelRequestTooLarge
		}
		return nil, nil, refuseCall(fmt.Errorf("the call cannot be read: %w", err))
	}
	size := min(reserved, int64(len(body)))
	memory.Release(reserved - size)
	return body, func() { memory.Release(size) }, nil
}

func readDecoded(w http.ResponseWriter, body io.Reader, encoding string) ([]byte, error) {
	decoded, err := decompress(body, encoding)
	if err != nil {
		return nil, err
	}
	defer decoded.Close()
	return io.ReadAll(http.MaxBytesReader(w, decoded, maxModelRequest))
}

// contentEncoding is "" for a body that is not compressed.
func contentEncoding(header http.Header) string {
	encoding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	if encoding == "identity" {
		return ""
	}
	return encoding
}

func decompress(body io.Reader, encoding string) (io.ReadCloser, error) {
	switch encoding {
	case "":
		return io.NopCloser(body), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "zstd":
		decoder, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxModelRequest))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, fmt.Errorf("the gateway reads gzip, deflate and zstd, and not %.40q", encoding)
}

// decodeModelAnswer decompresses a response that the server has compressed although the request did not allow it.
func decodeModelAnswer(response *http.Response) error {
	encoding := contentEncoding(response.Header)
	if encoding == "" {
		return nil
	}
	decoded, err := decompress(response.Body, encoding)
	if err != nil {
		return refuseCall(fmt.Errorf("the model's answer cannot be read: %w", err))
	}
	response.Body = decodedBody{ReadCloser: decoded, source: response.Body}
	response.Header.Del("Content-Encoding")
	dropLength(response)
	return nil
}

func dropLength(response *http.Response) {
	response.ContentLength = -1
	response.Header.Del("Content-Length")
}

type decodedBody struct {
	io.ReadCloser
	source io.Closer
}

func (b decodedBody) Close() error { return errors.Join(b.ReadCloser.Close(), b.source.Close()) }
