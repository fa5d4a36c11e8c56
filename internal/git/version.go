package git

import (
	"context"
	"fmt"
	"strings"
)

// The oldest git that takes settings from the environment, which is how hooks are switched off.
const (
	oldestMajor = 2
	oldestMinor = 31
)

// ProgramVersion returns git's version, or an error if it is missing or too old.
func ProgramVersion(ctx context.Context) (string, error) {
	out, err := Repo{}.Output(ctx, "version")
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(out, "git version ")
	var major, minor int
	_, err = fmt.Sscanf(version, "%d.%d", &major, &minor)
	tooOld := major < oldestMajor || major == oldestMajor && minor < oldestMinor
	if err != nil || tooOld {
		return "", fmt.Errorf("agentbox needs git %d.%d or newer, and this is %s", oldestMajor, oldestMinor, version)
	}
	return version, nil
}
