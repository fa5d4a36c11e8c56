package box

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

// SSHHost is the name that OpenSSH knows a box by. It is in lower case, as editors pass it.
func SSHHost(box store.Box) string { return strings.ToLower(box.Name) + ".agentbox" }

// SSHOptions are the lines of ssh_config that lead OpenSSH to a box.
func (h *Host) SSHOptions(box store.Box) ([]string, error) {
	// An editor starts ssh with an environment of its own, so the command names all that it needs.
	proxy := text.Quote("/usr/bin/env", "AGENTBOX_HOME="+h.Store.Path(), h.Relay.Program.Path, "ssh", "--stdio", box.Name)
	if strings.ContainsFunc(proxy, unicode.IsControl) || strings.Contains(h.Relay.Program.Path, "=") {
		return nil, fmt.Errorf("ssh cannot be given the command %q\nKeep control characters out of AGENTBOX_HOME, and those and = out of the path of agentbox", proxy)
	}
	return []string{
		"ProxyCommand " + strings.ReplaceAll(proxy, "%", "%%"),
		"User " + link.User,
		// The box is untrusted. With no agent, there is none to forward even where an earlier line says to.
		"ForwardAgent no",
		"IdentityAgent none",
		"ForwardX11 no",
		// The link is the box's identity, and its host key is new at each start.
		"StrictHostKeyChecking no",
		"UserKnownHostsFile /dev/null",
		"GlobalKnownHostsFile /dev/null",
		"LogLevel ERROR",
		// A shared connection would outlive the box, and block the next one of that name.
		"ControlPath none",
	}, nil
}

// SSHConfig is a Host block for each of the boxes.
func (h *Host) SSHConfig(boxes []store.Box) (string, error) {
	var config strings.Builder
	config.WriteString("# From agentbox. ssh keeps the first value that it reads, so this belongs above any \"Host *\".\n")
	for _, box := range boxes {
		options, err := h.SSHOptions(box)
		if err != nil {
			return "", err
		}
		hosts := SSHHost(box)
		if asTyped := box.Name + ".agentbox"; asTyped != hosts {
			hosts += " " + asTyped
		}
		fmt.Fprintf(&config, "\nHost %s\n  %s\n", hosts, strings.Join(options, "\n  "))
	}
	return config.String(), nil
}

// JoinSSH connects in and out to the box's SSH server, until either side or ctx ends.
func (c *Connection) JoinSSH(ctx context.Context, in io.Reader, out io.Writer) error {
	stream, err := c.host.Relay.Stream(ctx, c.Box.ID)
	if err != nil {
		return err
	}
	defer stream.Close()
	// ssh reports a broken connection itself, and hangs up on this process when it has finished.
	ended := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(stream, in); ended <- struct{}{} }()
	go func() { _, _ = io.Copy(out, stream); ended <- struct{}{} }()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}
