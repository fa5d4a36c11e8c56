// Package sshconfig writes the OpenSSH configuration that leads ssh and editors to a box.
package sshconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/google/renameio/v2"

	"agentbox/internal/link"
	"agentbox/internal/store"
	"agentbox/internal/text"
)

const heading = "# From agentbox. ssh keeps the first value that it reads, so this belongs above any \"Host *\".\n"

// Host is the name that OpenSSH knows a box by. It is in lower case, as editors pass it.
func Host(box store.Box) string { return strings.ToLower(box.Name) + ".agentbox" }

// Config makes the SSH configuration of one installation's boxes.
type Config struct {
	Store store.Store
	// Program is the path of agentbox, which ssh runs as its ProxyCommand.
	Program string
}

// proxyStart is the start of every ProxyCommand. It names the installation.
func (c Config) proxyStart() string {
	return text.Quote("/usr/bin/env", "AGENTBOX_HOME="+c.Store.Path()) + " "
}

func proxyLine(command string) string {
	return "ProxyCommand " + strings.ReplaceAll(command, "%", "%%")
}

// Options returns the lines of ssh_config that lead OpenSSH to a box.
func (c Config) Options(box store.Box) ([]string, error) {
	// An editor starts ssh with an environment of its own, so the command names all that it needs.
	proxy := c.proxyStart() + text.Quote(c.Program, "ssh", "--stdio", box.Name)
	if strings.ContainsFunc(proxy, unicode.IsControl) || strings.Contains(c.Program, "=") {
		return nil, fmt.Errorf("ssh cannot be given the command %q\n"+
			"Keep control characters out of AGENTBOX_HOME, and those and = out of the path of agentbox", proxy)
	}
	return []string{
		proxyLine(proxy),
		"User " + link.User,
		// The box is untrusted. With no SSH agent, there is none to forward even where an earlier line says to.
		"ForwardAgent no",
		"IdentityAgent none",
		"ForwardX11 no",
		// The link identifies the box, and its host key is new at each start.
		"StrictHostKeyChecking no",
		"UserKnownHostsFile /dev/null",
		"GlobalKnownHostsFile /dev/null",
		"LogLevel ERROR",
		// A shared connection would outlive the box, and block the next one of that name.
		"ControlPath none",
	}, nil
}

// Render returns a Host block for each of the boxes.
func (c Config) Render(boxes []store.Box) (string, error) {
	var config strings.Builder
	config.WriteString(heading)
	for _, box := range boxes {
		options, err := c.Options(box)
		if err != nil {
			return "", err
		}
		hosts := Host(box)
		if asTyped := box.Name + ".agentbox"; asTyped != hosts {
			hosts += " " + asTyped
		}
		fmt.Fprintf(&config, "\nHost %s\n  %s\n", hosts, strings.Join(options, "\n  "))
	}
	return config.String(), nil
}

// Publish writes agentbox's own file with a Host block for every box. It does not change the user's file.
func (c Config) Publish() (Include, error) {
	boxes, _ := c.Store.List() // `ls` reports unreadable records.
	config, err := c.Render(boxes)
	if err != nil {
		return Include{}, err
	}
	if err := renameio.WriteFile(c.ownFile(), []byte(config), 0o600, renameio.WithTempDir(c.Store.Path())); err != nil {
		return Include{}, fmt.Errorf("write the boxes' SSH hosts: %w", err)
	}
	return c.include()
}

func (c Config) ownFile() string { return c.Store.Path("ssh_config") }

func (c Config) include() (Include, error) {
	home, err := os.UserHomeDir()
	return Include{Config: filepath.Join(home, ".ssh", "config"), Line: `Include "` + includePath.Replace(c.ownFile()) + `"`}, err
}
