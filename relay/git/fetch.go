package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"agentbox/internal/git"
	"agentbox/internal/guestapi"
	"agentbox/internal/link"
	"agentbox/internal/text"
)

var (
	errOldServer      = errors.New("this HTTP server does not speak version 2 of git's protocol")
	errOtherTransport = errors.New("the relay fetches over HTTP, SSH, git:// and from folders, and this remote is none of those")
)

// uploadPack connects git in the box to the remote's own upload-pack, by the transport that the host's git would use.
// So every kind of fetch works, and none touches the host's repository.
// The output starts with the remote helper's answer to git's connect command.
func (r remote) uploadPack(ctx context.Context, protocol int, input io.Reader, output, messages io.Writer) error {
	if guestapi.IsHTTP(r.url) {
		return r.uploadPackOverHTTP(ctx, input, output, messages)
	}
	address, err := parseAddress(r.url)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(output, "\n"); err != nil {
		return err
	}
	version := fmt.Sprint("version=", min(max(protocol, 0), 2))
	if address.scheme == "git" {
		return address.uploadPackOverTCP(ctx, version, input, output)
	}
	// The variables that select the host's repository must not reach upload-pack or ssh.
	outside := git.Repo{Dir: r.repo.WorkTree, Environ: r.git.Environ}.WithEnv("GIT_PROTOCOL="+version, "SSH_ASKPASS_REQUIRE=never")
	program := cmp.Or(r.setting("uploadpack"), "git-upload-pack")
	var cmd *git.Cmd
	if address.scheme == "file" {
		cmd = outside.Shell(ctx, program, address.path)
	} else {
		cmd = outside.Shell(ctx, r.sshCommand(), r.sshArguments(address, program)...)
	}
	cmd.Stdout = output
	cmd.Stderr = messages
	return cmd.Lingering().Converse(input)
}

// uploadPackOverHTTP passes the fetch through git's own HTTP helper. The helper accepts commands until it has connected,
// so it gets no input from the box before then.
func (r remote) uploadPackOverHTTP(ctx context.Context, input io.Reader, output, messages io.Writer) error {
	scheme, _, _ := strings.Cut(r.url, ":")
	cmd := r.git.WithConfig("protocol.version", "2").Command(ctx, "remote-"+scheme, r.url, r.url).Lingering()
	cmd.Stderr = messages
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	answer := bufio.NewReader(stdout)
	_, _ = io.WriteString(stdin, "stateless-connect git-upload-pack\n") // Wait reports any failure.
	if first, err := answer.Peek(1); err != nil || first[0] != '\n' {
		_, _ = io.WriteString(stdin, "\n")
		return cmp.Or(errors.Join(stdin.Close(), cmd.Wait()), errOldServer)
	}
	go func() {
		defer stdin.Close()
		_, _ = io.Copy(stdin, input)
	}()
	if _, err := io.Copy(output, answer); err != nil {
		return errors.Join(err, stdout.Close(), stdin.Close(), cmd.Wait())
	}
	return cmd.Wait()
}

func (r remote) sshCommand() string {
	program := text.Quote(cmp.Or(r.git.Getenv("GIT_SSH"), "ssh"))
	return cmp.Or(r.git.Getenv("GIT_SSH_COMMAND"), r.config.Get("core.sshcommand"), program)
}

// sshArguments returns the arguments for ssh. Like git, it passes OpenSSH's options only to a program known to accept them.
func (r remote) sshArguments(address address, program string) []string {
	name, _, _ := strings.Cut(r.sshCommand(), " ")
	variant := cmp.Or(r.git.Getenv("GIT_SSH_VARIANT"), r.config.Get("ssh.variant"), strings.TrimSuffix(filepath.Base(name), ".exe"))
	var args []string
	if variant == "ssh" {
		args = append(args, "-o", "SendEnv=GIT_PROTOCOL")
	}
	if address.port != "" && strings.Contains(variant, "plink") {
		args = append(args, "-P", address.port)
	} else if address.port != "" {
		args = append(args, "-p", address.port)
	}
	// Forges parse this line themselves, and expect the path in single quotes.
	return append(args, address.host, program+" '"+strings.ReplaceAll(address.path, "'", `'\''`)+"'")
}

// address is a remote that git reaches over one stream.
type address struct {
	// scheme is file, git or ssh. The host of an SSH address includes its user.
	scheme, host, port, path string
}

func parseAddress(remote string) (a address, err error) {
	switch scheme, _, hasScheme := strings.Cut(remote, "://"); {
	case git.IsPath(remote):
		a = address{scheme: "file", path: remote}
	case strings.Contains(scheme, "::") && !strings.Contains(scheme, "["):
		return a, errOtherTransport
	case !hasScheme:
		// [user@]host:path, where the host may be in brackets.
		end := strings.Index(remote, "]:") + 1
		end += strings.IndexByte(remote[end:], ':')
		a = address{scheme: "ssh", host: strings.NewReplacer("[", "", "]", "").Replace(remote[:end]), path: remote[end+1:]}
	default:
		u, err := url.Parse(remote)
		if err != nil {
			return a, fmt.Errorf("the remote's URL is malformed: %s", git.StripCredentials(remote))
		}
		a = address{scheme: u.Scheme, host: u.Hostname(), port: u.Port(), path: u.Path}
		if u.Scheme == "ssh+git" || u.Scheme == "git+ssh" {
			a.scheme = "ssh"
		}
		if u.User != nil {
			a.host = u.User.Username() + "@" + a.host
		}
		if strings.HasPrefix(a.path, "/~") {
			a.path = a.path[1:]
		}
	}
	if a.scheme != "file" && a.scheme != "git" && a.scheme != "ssh" {
		return a, errOtherTransport
	}
	if strings.HasPrefix(a.host, "-") || strings.HasPrefix(a.path, "-") {
		return a, fmt.Errorf("the remote's URL looks like a command-line option: %s", remote)
	}
	return a, nil
}

// uploadPackOverTCP passes the fetch to a git:// server.
func (a address) uploadPackOverTCP(ctx context.Context, version string, input io.Reader, output io.Writer) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(a.host, cmp.Or(a.port, "9418")))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := fmt.Sprintf("git-upload-pack %s\x00host=%s\x00\x00%s\x00", a.path, a.host, version)
	go func() {
		defer link.CloseWrite(conn)
		// If this fails, the server's response shows it.
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(fmt.Sprintf("%04x%s", len(request)+4, request)), input))
	}()
	_, err = io.Copy(output, conn)
	return err
}
