package cloud

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

var (
	//go:embed scripts/tools.sh
	toolsScript string
	//go:embed scripts/settle.sh
	settleScript string
	//go:embed scripts/equip.sh
	equipScript string
	//go:embed scripts/guest.sh
	guestScript string
	//go:embed scripts/scrub.sh
	scrubScript string
)

// run gives a script its arguments, and stops it at the first command that fails.
func (p *Provider) run(ctx context.Context, id, script string, args ...string) (string, error) {
	head := "set -euo pipefail\nset --"
	for _, arg := range args {
		head += " '" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	// The braces have bash read all of it first, in case it arrives on standard input.
	return p.driver.Run(ctx, id, "{\n"+head+"\n"+script+"\n}\n")
}

// reported finds the words of a script's line "agentbox-NAME: WORDS", among whatever else a machine prints.
func reported(output, name string) []string {
	for line := range strings.Lines(output) {
		if words, ok := strings.CutPrefix(line, "agentbox-"+name+":"); ok {
			return strings.Fields(words)
		}
	}
	return nil
}

// upload sends content in gzip, which every image can read, and returns its path on the machine.
func (p *Provider) upload(ctx context.Context, id string, content io.Reader) (string, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.Copy(packer, content)
	if err := errors.Join(err, packer.Close()); err != nil {
		return "", err
	}
	path := "/tmp/agentbox-" + rand.Text() + ".gz"
	return path, p.driver.Upload(ctx, id, path, packed.Bytes())
}
