//go:build full

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"testing"

	"agentbox/e2e/rig"
	"agentbox/e2e/rig/want"
)

// peakMemory is the peak resident memory of a running process, in bytes.
func peakMemory(t *testing.T, pid int) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	want.OK(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	want.OK(t, err)
	return kibibytes << 10
}

func TestHeadlessOutputIsStreamed(t *testing.T) {
	t.Parallel()
	const size = 200 << 20
	// The agent ends only once the test has read its output, so the output cannot have waited for its end.
	prompt := fmt.Sprintf("yes $(printf %%01023d 0) | head -c %d; until test -e /tmp/read; do sleep 0.1; done; echo end", size)
	for _, command := range [][]string{{"run", "--agent", "sh"}, {"agent", "start", "sh"}} {
		w := rig.NewWorldOn(t, "local")
		w.Home.Write(".agentbox/config.yaml", "box: {provider: local}\nagents: {sh: {command: [bash], headless: [bash, -ec]}}\n")
		app := w.Project("app")
		cmd := app.Command("agentbox", append(command, "-n", "loud", "--prompt", prompt)...)
		pipe, err := cmd.StdoutPipe()
		want.OK(t, err)
		want.OK(t, cmd.Start())
		output := bufio.NewReader(pipe)
		_, err = io.CopyN(io.Discard, output, size)
		want.OK(t, err)

		box := w.Box("loud")
		var relay struct{ PID int }
		app.TryAgentbox("relay", "status", "--json").JSON(&relay)
		guestPeak, err := strconv.Atoi(box.Sh(`awk '/^VmHWM/ {print $2}' /proc/[0-9]*/status 2>/dev/null | sort -n | tail -1`))
		want.OK(t, err)
		inTmpfs, err := strconv.Atoi(box.Sh("du -sk /run/agentbox | cut -f1"))
		want.OK(t, err)
		for holder, held := range map[string]int{
			"the command": peakMemory(t, cmd.Process.Pid), "the relay": peakMemory(t, relay.PID), "the guest": guestPeak << 10, "the box's tmpfs": inTmpfs << 10,
		} {
			t.Logf("%s: %s held %d MiB", command[0], holder, held>>20)
			if held > size/2 {
				t.Errorf("%s: %s held %d MiB of memory", command[0], holder, held>>20)
			}
		}

		box.Sh("touch /tmp/read")
		rest, err := io.ReadAll(output)
		want.OK(t, err)
		want.OK(t, cmd.Wait())
		want.Equal(t, string(rest[:4]), "end\n")
		want.Equal(t, box.Sh("find /var/log/agentbox/jobs -type f -size +0"), "")
	}
}
