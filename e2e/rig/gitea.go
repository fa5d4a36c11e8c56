package rig

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

const giteaConfig = `WORK_PATH = %[1]s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[3]d
SSH_SERVER_HOST_KEYS = %[1]s/host_key
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[repository]
ENABLE_PUSH_CREATE_USER = true
DEFAULT_PUSH_CREATE_PRIVATE = true
[security]
INSTALL_LOCK = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
`

// Gitea is a real forge with LFS. A push makes a private repository under either of its addresses.
type Gitea struct {
	// HTTP and SSH are the starts of the user's repositories' URLs.
	HTTP, SSH string
	// Secrets are the user's token and a line of their private key.
	Secrets []string
}

// ServeGitea starts Gitea on loopback, and gives the user a credential helper and a key for it.
func (w *World) ServeGitea() Gitea {
	w.t.Helper()
	Need(w.t, "ssh", "ssh-keygen")
	program := filepath.Join(cacheDir(), "gitea", "bin", "gitea")
	if _, err := os.Stat(program); err != nil {
		Lacking(w.t, "%s is missing: run scripts/setup-gitea", program)
	}
	dir := w.Root.Mkdir("gitea")
	webPort := freePort(w.t)
	sshPort := freePort(w.t)
	gitea := []string{"HOME=" + dir.Path, program, "--config", dir.Write("app.ini", fmt.Sprintf(giteaConfig, dir.Path, webPort, sshPort))}
	dir.Sh(`for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -C rig -f $key; done
		echo "forge $(cat host_key.pub)" >known_hosts`)
	dir.Mkdir("data/gitea-repositories")
	dir.Run("env", append(gitea, "migrate")...)
	made := strings.Fields(dir.Run("env", append(gitea, "admin", "user", "create", "--username=me", "--email=me@example.com",
		"--password="+MadeUp("password"), "--must-change-password=false", "--access-token")...))
	token := made[len(made)-1]

	server := dir.Command("env", append(gitea, "web")...)
	if err := server.Start(); err != nil {
		w.t.Fatalf("start Gitea: %v", err)
	}
	w.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	url := fmt.Sprint("http://127.0.0.1:", webPort)
	key := fmt.Sprintf(`{"title": "rig", "key": %q}`, dir.Run("cat", "user_key.pub"))
	Eventually(w.t, func() error {
		response, err := http.Post(url+"/api/v1/user/keys?token="+token, "application/json", strings.NewReader(key)) //nolint:noctx // Eventually bounds it.
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusCreated {
			return errors.New("add the user's key: " + response.Status)
		}
		return nil
	})

	w.Home.Run("git", "config", "--global", "credential."+url+".helper", "!f() { echo username=me; echo password="+token+"; }; f")
	w.Home.Run("git", "config", "--global", "core.sshCommand", "ssh -F "+dir.Write("ssh_config", fmt.Sprintf(sshConfig, dir.Path, sshPort, "git")))
	return Gitea{HTTP: url + "/me", SSH: "forge:me", Secrets: []string{token, strings.Split(dir.Run("cat", "user_key"), "\n")[4]}}
}

// freePort is for a server that cannot be handed a listener.
func freePort(t T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("%v", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
