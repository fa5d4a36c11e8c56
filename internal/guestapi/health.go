package guestapi

import (
	"fmt"
	"strings"
	"syscall"

	"agentbox/internal/link"
	"agentbox/internal/text"
)

// The operations on the agent's process.
const (
	// CurrentHealth reports whether the agent runs, and the box's limits.
	CurrentHealth link.Op[link.None, Health] = "health"
	// AwaitOpen is CurrentHealth, once the agent in the named session has opened or exited, or has had time to.
	AwaitOpen link.Op[string, Health] = "await-open"
	// MachineKilled tells a guest that its machine's last run was ended for memory, so that it reports that of the agent.
	MachineKilled link.Op[link.None, link.None] = "machine-killed"
)

// Health is the state of the agent's process, and of the memory that it needs.
type Health struct {
	// Running names the sessions whose programs have not exited, and the agent of a headless run.
	Running []string `json:"running,omitempty"`
	// Ended names the sessions that only show their program's last output.
	Ended []string `json:"ended,omitempty"`
	// Exit is how the agent that was started last has ended, if it has.
	Exit   *Exit  `json:"exit,omitempty"`
	Limits Limits `json:"limits"`
	// MemoryKills counts the box's processes that were killed for memory since it started, where the box has a cgroup.
	MemoryKills int64 `json:"memoryKills,omitempty"`
}

// Limits are those that the kernel enforces on a box. Zero means none. `status --json` prints them, so their keys must stay.
type Limits struct {
	// Memory is in bytes.
	Memory int64 `json:"memory"`
	// Processes counts threads too.
	Processes int64 `json:"processes"`
}

// Exit is how an agent's process has ended. `status --json` prints it, so its keys must stay.
type Exit struct {
	Agent string `json:"agent"`
	// Code is as a shell gives it: 128 plus the signal, if one killed the process.
	Code        int  `json:"code"`
	OutOfMemory bool `json:"outOfMemory,omitempty"`
	// MemoryLimit is the box's limit in bytes, if it has one and the agent was killed for memory.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// Output is the end of what it printed to its terminal.
	Output string `json:"output,omitempty"`
}

// KilledCode is the Code of a process that SIGKILL has ended.
const KilledCode = 128 + int(syscall.SIGKILL)

const (
	maxCause     = 200
	maxLastLines = 20
)

var (
	// crashSignals are numbered as on Linux, whatever system the host has.
	crashSignals = map[int]string{3: "SIGQUIT", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 9: "SIGKILL", 11: "SIGSEGV", 15: "SIGTERM"}
	errorLine    = text.LazyRegexp(`(?im)^.*((error|fatal|panic):|unknown (option|flag|argument)|not found).*$`)
	usageHeading = text.LazyRegexp(`(?im)^(usage|options):`)
)

// Summary says in one line how the agent has ended, with the line of its output that most likely gives the cause.
func (e Exit) Summary() string {
	signal := crashSignals[e.Code-128]
	switch {
	case e.OutOfMemory && e.MemoryLimit > 0:
		return fmt.Sprintf("%s was killed: out of memory. The box's limit is %s.", e.Agent, text.Bytes(e.MemoryLimit))
	case e.OutOfMemory:
		return e.Agent + " was killed: its machine ran out of memory."
	case signal != "":
		return fmt.Sprintf("%s was killed by %s (exit code %d).", e.Agent, signal, e.Code)
	case e.Code == 0 || strings.TrimSpace(e.Output) == "":
		return fmt.Sprintf("%s exited with code %d.", e.Agent, e.Code)
	}
	return fmt.Sprintf("%s exited with code %d: %.*s", e.Agent, e.Code, maxCause, likelyCause(e.Output))
}

// likelyCause picks the line of a failed program's output that says why.
func likelyCause(output string) string {
	if found := errorLine().FindAllString(output, -1); len(found) > 0 {
		return strings.TrimSpace(found[len(found)-1])
	} else if usageHeading().MatchString(output) {
		return "it printed its usage, so check its arguments"
	}
	return lastLines(output, 1)
}

// Describe is the Summary, followed by the remedy for a lack of memory, or else by the last lines of a failure.
// Those say nothing of SIGKILL, which gives no warning.
func (e Exit) Describe(box string) string {
	summary := e.Summary()
	output := lastLines(e.Output, maxLastLines)
	switch {
	case e.OutOfMemory:
		return summary + "\n" + e.remedy(box)
	case e.Code == 0, e.Code == KilledCode, strings.HasSuffix(summary, output):
		return summary
	}
	return summary + "\n" + output
}

func (e Exit) remedy(box string) string {
	resume := fmt.Sprintf("The box's files are intact, and `agentbox attach %s` resumes the agent.\n", box)
	if e.MemoryLimit <= 0 {
		return resume + "To free memory, stop other boxes or programs. A rented machine needs a larger --size."
	}
	doubled := fmt.Sprint(2*(e.MemoryLimit>>20), "m")
	return resume + fmt.Sprintf("For more memory, run `agentbox destroy %s` and `agentbox restore %[1]s --memory %s`.\n"+
		"`agentbox config set box.memory %[2]s` sets it for new boxes.", box, doubled)
}

// Clipped truncates the exit's texts.
func (e Exit) Clipped() Exit {
	e.Agent = clip(e.Agent, 64)
	e.Output = clip(e.Output, MaxResult)
	return e
}

// lastLines returns the last lines of output that are not blank.
func lastLines(output string, count int) string {
	var lines []string
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \t\r\n")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-count):], "\n"))
}

// Headless returns the arguments that run an agent with no terminal, and record how it ends.
func Headless(agent string, args []string) []string {
	return append([]string{link.GuestName, "headless", "--", agent}, args...)
}
