package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strconv"
	"syscall"

	"agentbox/guest/internal/cgroup"
	"agentbox/guest/internal/socket"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
)

// opExit tells the main process that a session's program or a headless agent has exited.
const opExit link.Op[exitEvent, link.None] = "exit"

const (
	// cannotRunCode and interruptedCode are a shell's codes for a program that could not start, and for Ctrl+C.
	cannotRunCode   = 126
	interruptedCode = 128 + int(syscall.SIGINT)
	// failureHistory is how many lines above the screen are searched for the cause of a failure.
	failureHistory = 40
)

type exitEvent struct {
	Session     string `json:"session"`
	Code        int    `json:"code"`
	Screen      string `json:"screen"`
	OutOfMemory bool   `json:"outOfMemory,omitempty"`
	MemoryLimit int64  `json:"memoryLimit,omitempty"`
	Headless    bool   `json:"headless,omitempty"`
}

func exitEventOf(e guestapi.Exit, headless bool) exitEvent {
	return exitEvent{Session: e.Agent, Code: e.Code, Screen: e.Output, OutOfMemory: e.OutOfMemory, MemoryLimit: e.MemoryLimit, Headless: headless}
}

func (e exitEvent) exit() guestapi.Exit {
	return guestapi.Exit{Agent: e.Session, Code: e.Code, Output: e.Screen, OutOfMemory: e.OutOfMemory, MemoryLimit: e.MemoryLimit}
}

// ReportExit is called by the shell script that runs the program of a session from before the guest's upgrade.
func ReportExit(ctx context.Context, session, code string) (err error) {
	exit := guestapi.Exit{Agent: session}
	if exit.Code, err = strconv.Atoi(code); err != nil {
		return err
	}
	return reportPaneExit(ctx, exit)
}

// reportPaneExit marks a session as ended, and sends its exit and its screen to the main process.
func reportPaneExit(ctx context.Context, exit guestapi.Exit) error {
	pane := paneOf(exit.Agent)
	history := 0
	if exit.Code != 0 {
		history = failureHistory
	}
	var captureErr error
	exit.Output, captureErr = tmux(ctx, "", "set-option", "-t", pane, endedMark, "yes", ";",
		"capture-pane", "-p", "-J", "-S", strconv.Itoa(-history), "-t", pane)
	_, err := socket.Call(ctx, opExit, exitEventOf(exit.Clipped(), false))
	return errors.Join(captureErr, err)
}

func (t *Tracker) handleExit(_ context.Context, e exitEvent) (none link.None, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.isAgent(e) {
		return none, nil
	}
	t.setExit(new(e.exit()))
	turn := t.afterExit(e, os.Getenv(boxNameVariable))
	if e.Headless {
		t.Headless = headlessRun{}
	} else {
		t.StartTime = "" // It may be that of the pane's process, which outlives the agent.
	}
	// Beside a headless run, an agent may be open in tmux. The turn is then that agent's.
	if turn.State == "" || e.Headless && t.alive() {
		t.save()
		return none, nil
	}
	if !t.UnderWay() && t.State != guestapi.TurnFailed {
		t.FailedIdle = true
	}
	t.set(turn)
	return none, nil
}

// setExit records how the agent has ended, or nil once it has started. The caller holds the lock, and saves the record.
func (t *Tracker) setExit(exit *guestapi.Exit) {
	if processFailure(exit) != processFailure(t.Exit) {
		go t.changed()
	}
	t.Exit = exit
}

// processFailure is empty for an agent that has not exited, has succeeded, or was ended with Ctrl+C.
func processFailure(exit *guestapi.Exit) guestapi.ProcessFailure {
	switch {
	case exit == nil, exit.Code == 0, exit.Code == interruptedCode:
		return ""
	case exit.OutOfMemory:
		return guestapi.OutOfMemory
	}
	return guestapi.Exited
}

func (t *Tracker) handleMachineKilled(ctx context.Context, none link.None) (link.None, error) {
	t.mu.Lock()
	record := t.turnRecord
	t.mu.Unlock()
	name := cmp.Or(record.Headless.Agent, record.Agent)
	if name == "" || record.Exit != nil {
		return none, nil // No agent was running.
	}
	exit := guestapi.Exit{Agent: name, Code: guestapi.KilledCode, OutOfMemory: true, MemoryLimit: cgroup.Own().Limits().Memory}
	return t.handleExit(ctx, exitEventOf(exit, record.Headless.Agent != ""))
}

// afterExit returns the state that follows the exit of the agent. It is empty if the state does not change.
// An agent that has ended its turn keeps that result, unless it is killed for memory.
func (r turnRecord) afterExit(e exitEvent, box string) guestapi.Turn {
	failure := guestapi.Turn{State: guestapi.TurnFailed, Result: e.exit().Describe(box)}
	hadTurn := r.Conversation != ""
	switch {
	case !r.isAgent(e):
	case e.OutOfMemory && r.State == guestapi.Finished:
		failure.Result += "\n\nIts last turn had ended with:\n" + r.Result
		return failure
	case e.OutOfMemory:
		return failure
	case e.Headless:
	case e.Code == 0 && r.UnderWay() && !hasHooks(e.Session):
		return guestapi.Turn{State: guestapi.Finished, Result: e.Screen}
	case e.Code == 0:
	case r.UnderWay(), r.Result == r.endedMidTurn(), !hadTurn && e.Code != interruptedCode:
		return failure
	}
	return guestapi.Turn{}
}

// isAgent reports whether the program that has exited is the agent, and not a shell or an earlier agent.
func (r turnRecord) isAgent(e exitEvent) bool { return e.Headless || e.Session == r.Agent }

// endedMidTurn is the result of a turn whose agent is gone, until its exit is reported.
func (r turnRecord) endedMidTurn() string { return r.Agent + " ended in the middle of its turn." }
