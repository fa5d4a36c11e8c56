package cloud

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"agentbox/internal/text"
)

const maxVendorFile = 1 << 20

// ReadVendorFile decodes a settings file of a vendor's CLI. If the file does not exist, into is unchanged.
func ReadVendorFile(path string, decode func([]byte, any) error, into any) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	data, err := text.Read(file, maxVendorFile)
	if err == nil {
		err = decode(data, into)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// DecodeJSON is json.Unmarshal with the line of a syntax error.
func DecodeJSON(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	return err
}
