package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// browserWait is how long to wait for an opener to fail. One that runs longer is the browser itself.
const browserWait = time.Second

// openBrowser shows url in the user's browser. On a machine with none it only prints the URL.
func openBrowser(ctx context.Context, con *console, url string) error {
	argv := browserCommand(url)
	if argv == nil {
		con.say("Open %s in your browser", url)
		return nil
	}
	// The browser outlives this command, so it shares neither its streams nor its Ctrl+C.
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Run() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s could not open %s: %w\nOpen it yourself, or set BROWSER", argv[0], url, err)
		}
	case <-time.After(browserWait):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// browserCommand picks the first opener that is installed. BROWSER is a list of commands like PATH,
// in which %s stands for the URL.
func browserCommand(url string) []string {
	openers := []string{"xdg-open", "wslview"}
	if runtime.GOOS == "darwin" {
		openers = []string{"open"}
	}
	for _, opener := range slices.Concat(filepath.SplitList(os.Getenv("BROWSER")), openers) {
		if installed(opener) {
			return []string{opener, url}
		}
		if words := strings.Fields(opener); len(words) > 0 && installed(words[0]) {
			if !strings.Contains(opener, "%s") {
				return append(words, url)
			}
			for i := range words {
				words[i] = strings.ReplaceAll(words[i], "%s", url)
			}
			return words
		}
	}
	return nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
