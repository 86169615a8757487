//go:build integration

package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// The login of a registry that wants one, and its line in an htpasswd file.
const (
	registryUser     = "pusher-7f3a"
	registryPassword = "correct-horse-battery"
	registryHtpasswd = registryUser + ":$2b$04$9bRnHr6TwoPAIxA/i3FdD.vlBm1xLulqKbVa1EtB3u52UiByyi0um"
)

// dockerProcess is a server that ends with its test.
type dockerProcess struct {
	log   string
	ended chan struct{}
}

func startDockerProcess(t *testing.T, dir string, args ...string) dockerProcess {
	t.Helper()
	p := dockerProcess{log: filepath.Join(dir, "log"), ended: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = testenv.Environ(t), log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-p.ended
	})
	return p
}

// await returns the server's log as an error if it ends before it is ready.
func (p dockerProcess) await(t *testing.T, ready func() bool) (err error) {
	t.Helper()
	harness.WaitFor(t, "the server of "+p.log, func() bool {
		select {
		case <-p.ended:
			log, _ := os.ReadFile(p.log)
			err = fmt.Errorf("the server ended:\n%s", log)
			return true
		default:
			return ready()
		}
	})
	return err
}

// dockerEngine is a Docker daemon of the test's own.
type dockerEngine struct {
	t    *testing.T
	host string
}

// startDockerEngine skips the test on a machine that does not let an engine run.
func startDockerEngine(t *testing.T) dockerEngine {
	t.Helper()
	dir := testenv.TempDir(t)
	dockerWrite(t, dir+"/run/.keep", "")
	dockerWrite(t, dir+"/daemon.json", fmt.Sprintf(`{"deprecated-key-path": %q}`, dir+"/key.json"))
	engine := dockerEngine{t: t, host: "unix://" + dir + "/docker.sock"}
	// The mount namespace keeps the engine's fixed paths under /run apart from any other engine's.
	daemon := startDockerProcess(t, dir, testenv.Tool(t, "unshare"), "--mount", "sh", "-c", `mount --bind "$0" /run && exec "$@"`, dir+"/run",
		testenv.Tool(t, "dockerd"), "--config-file="+dir+"/daemon.json", "--data-root="+dir+"/data", "--exec-root="+dir+"/exec",
		"--pidfile="+dir+"/pid", "--host="+engine.host, "--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false")
	if err := daemon.await(t, func() bool { return engine.command("version").Run() == nil }); err != nil {
		notice := fmt.Sprintf("!!! %s DID NOT RUN: NO DOCKER ENGINE CAN START HERE. Only buildah and podman are tested. %v", t.Name(), err)
		fmt.Fprintln(os.Stderr, notice)
		t.Skip(notice)
	}
	t.Cleanup(func() {
		for _, container := range engine.containers() {
			engine.run("rm", "--force", container)
		}
	})
	return engine
}

func (e dockerEngine) command(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Tool(e.t, "docker"), append([]string{"--host=" + e.host}, args...)...)
	cmd.Env = []string{"HOME=" + filepath.Dir(strings.TrimPrefix(e.host, "unix://"))}
	return cmd
}

func (e dockerEngine) run(args ...string) string {
	e.t.Helper()
	output, err := e.command(args...).CombinedOutput()
	if err != nil {
		e.t.Fatalf("docker %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (e dockerEngine) containers() []string {
	e.t.Helper()
	return strings.Fields(e.run("ps", "--all", "--quiet", "--no-trunc"))
}

// environ points a client at this engine, with buildx as a plugin of the user's own or with none.
func (e dockerEngine) environ(buildx bool) []string {
	e.t.Helper()
	config := testenv.TempDir(e.t)
	plugin := "#!/bin/sh\nexit 1\n" // hides one that the machine may have
	if buildx {
		plugin = fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", testenv.Tool(e.t, "docker-buildx"))
	}
	dockerWrite(e.t, config+"/cli-plugins/docker-buildx", plugin)
	return []string{"DOCKER_HOST=" + e.host, "DOCKER_CONFIG=" + config}
}

// containersEnviron gives buildah and podman a storage of the test's own.
func containersEnviron(t *testing.T) []string {
	t.Helper()
	dir := testenv.TempDir(t)
	dockerWrite(t, dir+"/storage.conf", fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = %q\nrootless_storage_path = %[1]q\nrunroot = %q\n", dir+"/root", dir+"/run"))
	dockerWrite(t, dir+"/containers.conf", fmt.Sprintf(
		"[engine]\ncgroup_manager = \"cgroupfs\"\nevents_logger = \"none\"\ntmp_dir = %q\n[network]\nnetwork_config_dir = %q\n", dir+"/tmp", dir+"/network"))
	return []string{"CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf", "CONTAINERS_CONF=" + dir + "/containers.conf"}
}

// startImageRegistry returns the address of a registry on loopback.
func startImageRegistry(t *testing.T, wantsPassword bool) string {
	t.Helper()
	dir, address := testenv.TempDir(t), dockerAddress(t)
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}\nhttp: {addr: %q}\n", dir, address)
	if wantsPassword {
		dockerWrite(t, dir+"/htpasswd", registryHtpasswd+"\n")
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", dir+"/htpasswd")
	}
	dockerWrite(t, dir+"/config.yml", config)
	server := startDockerProcess(t, dir, testenv.Tool(t, "docker-registry"), "serve", dir+"/config.yml")
	if err := server.await(t, func() bool { return dockerPage(address+"/v2/") != "" }); err != nil {
		t.Fatal(err)
	}
	return address
}

// dockerPage returns what an address serves, or nothing.
func dockerPage(address string) string {
	response, err := http.Get("http://" + address)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

func dockerAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func dockerWrite(t *testing.T, file, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}
