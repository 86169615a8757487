package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

// GiteaPassword is the password of the administrator, and suits any other user.
const GiteaPassword = "gitea-Passw0rd"

// Gitea is a forge with one user, its administrator.
type Gitea struct {
	URL        string
	AdminToken string
}

// giteaConfig turns off all that would reach beyond loopback, or cost time.
const giteaConfig = `
[server]
HTTP_ADDR = %s
HTTP_PORT = %s
ROOT_URL = %s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$32
[api]
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`

// StartGitea starts a server whose lists have pages of three items.
func StartGitea(t testing.TB) *Gitea {
	t.Helper()
	address := freeAddresses(t, 1)[0]
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	g := &Gitea{URL: "http://" + address}

	home := testenv.TempDir(t)
	owner := unprivileged(t, "nobody", home)
	config := filepath.Join(home, "app.ini")
	must(t, os.WriteFile(config, fmt.Appendf(nil, giteaConfig, host, port, g.URL), 0o600))
	if owner != nil {
		must(t, os.Chown(config, int(owner.Uid), int(owner.Gid)))
	}
	gitea := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testenv.Tool(t, "gitea"), append([]string{"--work-path", home, "--config", config}, args...)...)
		cmd.Dir, cmd.SysProcAttr = home, &syscall.SysProcAttr{Credential: owner}
		// Gitea keeps settings that it needs in a global file of Git's, which testenv would hide.
		cmd.Env = []string{"HOME=" + home, "USER=gitea", "GIT_CONFIG_GLOBAL=" + filepath.Join(home, "data", "home", ".gitconfig")}
		return cmd
	}
	serve(t, gitea("web"), syscall.SIGKILL, answers(g.URL+"/api/v1/version"))
	said := output(t, gitea("admin", "user", "create", "--admin", "--username", "root-user", "--password", GiteaPassword,
		"--email", "root-user@example.com", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"))
	_, token, found := strings.Cut(said, "successfully created... ")
	if !found {
		t.Fatalf("gitea gave no token:\n%s", said)
	}
	g.AdminToken = strings.Fields(token)[0]
	return g
}
