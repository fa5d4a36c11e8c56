package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"agentbox/guest/internal/proc"
	"agentbox/internal/firewall"
)

// PrintSurvey prints what the host needs to know of the network to write the rules, as JSON.
func PrintSurvey() error {
	survey, err := firewall.TakeSurvey()
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(survey)
}

// LoadFirewall loads the rules from standard input, and then prints true.
func LoadFirewall() error {
	var request firewall.Request
	if err := json.NewDecoder(os.Stdin).Decode(&request); err != nil {
		return fmt.Errorf("read the rules: %w", err)
	}
	if request.AllowResolvers {
		survey, err := firewall.TakeSurvey()
		if err != nil {
			return err
		}
		request.Allowed = append(request.Allowed, survey.Resolvers...)
	}
	if err := firewall.Load(request.Rules); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(true)
}

// InitAfterFirewall is a container's first process. It waits for the firewall and then starts a command. It forwards
// termination signals, reaps orphans, and returns the command's exit code.
func InitAfterFirewall(ctx context.Context, command []string) (int, error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if err := awaitFirewall(ctx); err != nil {
		return 0, fmt.Errorf("wait for the firewall: %w", err)
	}
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return 0, err
	}
	defer nothing.Close()
	child, err := syscall.ForkExec(command[0], command, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{nothing.Fd(), 1, 2}})
	if err != nil {
		return 0, fmt.Errorf("start %s: %w", command[0], err)
	}
	context.AfterFunc(ctx, func() { _ = syscall.Kill(child, syscall.SIGTERM) })
	status, err := proc.ReapUntil(child)
	return proc.ExitCode(status), err
}

// awaitFirewall also returns when it reads firewall.StartEarly, which the host sends to a new container that holds
// nothing untrusted.
func awaitFirewall(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 2)
	go func() { ended <- firewall.Await(ctx) }()
	go func() {
		input, _ := io.ReadAll(io.LimitReader(os.Stdin, int64(len(firewall.StartEarly))))
		if string(input) == firewall.StartEarly {
			ended <- nil
		}
	}()
	return <-ended
}
