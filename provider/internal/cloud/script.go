package cloud

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"agentbox/internal/text"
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
	head := "set -euo pipefail\n" + text.Quote(append([]string{"set", "--"}, args...)...)
	// The braces have bash read all of it first, in case it arrives on standard input.
	output, err := p.driver.Run(ctx, id, "{\n"+head+"\n"+script+"\n}\n")
	if err != nil {
		return "", withLastWords(err, output)
	}
	return output, nil
}

// withLastWords adds the end of a script's output to its error, unless the driver has.
func withLastWords(err error, output string) error {
	const shown = 2000
	output = strings.TrimSpace(output[max(0, len(output)-shown):])
	if lastLine := output[strings.LastIndexByte(output, '\n')+1:]; strings.Contains(err.Error(), lastLine) {
		return err
	}
	return fmt.Errorf("%w\n%s", err, text.Block(output))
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
