// Package servers starts the real servers behind state backends and providers, on
// free loopback ports, as root or as a plain user. Each stops with the test that
// started it, and serves any number of that test's subtests at once.
package servers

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
	"time"

	"nyl/internal/testenv"
	"nyl/test/harness"
)

// Backend is a running server that holds states by name. A name is lower-case
// letters, which every backend accepts.
type Backend interface {
	// Type is the label of the module's backend block.
	Type() string
	// Settings is the unit's `backend` for a state, as JSON, which is YAML too.
	Settings(name string) string
	// Environ holds the variables, as NAME=value, that the tool needs beside them.
	Environ() []string
	// Lose deletes a state behind the tool's back. restore puts it back, over any newer one.
	Lose(t testing.TB, name string) (restore func())
}

// freeAddresses returns distinct loopback addresses that nothing listens on.
func freeAddresses(t testing.TB, count int) []string {
	t.Helper()
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer listener.Close()
		addresses[i] = listener.Addr().String()
	}
	return addresses
}

// serve starts a server and waits until it is ready. When the test ends, it
// sends it the stop signal; servers stop in the reverse of their starting order.
func serve(t testing.TB, cmd *exec.Cmd, stop syscall.Signal, ready func() bool) {
	t.Helper()
	name := filepath.Base(cmd.Path)
	log, err := os.Create(filepath.Join(t.TempDir(), name+".log"))
	must(t, err)
	defer log.Close()
	cmd.Env, cmd.Stdout, cmd.Stderr = append(testenv.Environ(t), cmd.Env...), log, log
	must(t, cmd.Start())

	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // a server that is told to stop reports the signal
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(stop) // it may have ended already
		kill := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		defer kill.Stop()
		<-exited
	})

	harness.WaitFor(t, name+" to be ready", func() bool {
		select {
		case <-exited:
			output, _ := os.ReadFile(log.Name())
			t.Fatalf("%s ended before it was ready:\n%s", name, output)
		case <-time.After(100 * time.Millisecond):
		}
		return ready()
	})
}

// send returns the body of a successful answer.
func send(client *http.Client, request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", request.Method, request.URL, response.Status, body)
	}
	return body, err
}

// answers returns a readiness check on a plain HTTP address.
func answers(url string) func() bool {
	return func() bool {
		request, err := http.NewRequest(http.MethodGet, url, nil)
		if err == nil {
			_, err = send(&http.Client{Timeout: 10 * time.Second}, request)
		}
		return err == nil
	}
}

// output returns the standard output of a client that must succeed.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Env, cmd.Stderr = append(testenv.Environ(t), cmd.Env...), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(stdout)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
