package ctl

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentbox/internal/link"
	"agentbox/internal/text"
	"agentbox/schema"
)

// maxInput limits the size of a file that agentbox-ctl reads into memory.
const maxInput = 16 << 20

func newValidate() *cobra.Command {
	return &cobra.Command{
		Use:     "validate [file]",
		Short:   "Check agentbox.yaml, and change nothing; exits 2 if it is invalid",
		Example: "  agentbox-ctl validate",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path := filepath.Join(link.Workspace, schema.FileName)
			if len(args) > 0 {
				path = args[0]
			}
			data, err := readInput(path)
			if err != nil {
				return err
			}
			file, err := schema.Parse(path, data)
			if err != nil {
				return err
			}
			printNotices(file)
			printLine("%s is valid: %s, %s", path, text.Count(len(file.Tasks), "task"), text.Count(len(file.Services), "service"))
			return nil
		},
	}
}

func printNotices(file *schema.File) {
	for _, notice := range file.Notices {
		fmt.Fprintln(os.Stderr, text.Line(notice))
	}
}

func readInput(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxInput+1))
	if len(data) > maxInput {
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, text.Bytes(maxInput))
	}
	return data, err
}
