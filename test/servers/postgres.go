package servers

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"nyl/internal/testenv"
)

// Postgres is the pg backend, with a schema for each state.
type Postgres struct {
	url string
	bin string
}

// StartPostgres starts a server that trusts every local client.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	address := freeAddresses(t, 1)[0]
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	p := &Postgres{url: "postgres://nyl@" + address + "/postgres?sslmode=disable", bin: postgresFolder(t)}

	data := testenv.TempDir(t)
	owner := unprivileged(t, "postgres", data)
	asOwner := func(program string, args ...string) *exec.Cmd {
		cmd := p.command(program, append([]string{"-D", data}, args...)...)
		cmd.Dir, cmd.SysProcAttr = data, &syscall.SysProcAttr{Credential: owner}
		cmd.Env = []string{"LC_ALL=C"} // without one, the server won't start on macOS
		return cmd
	}
	output(t, asOwner("initdb", "--auth=trust", "--username=nyl", "--encoding=UTF8", "--no-sync"))
	// SIGINT is the shutdown that doesn't wait for clients.
	serve(t, asOwner("postgres", "-h", host, "-p", port, "-k", "", "-c", "fsync=off"), syscall.SIGINT, func() bool {
		return p.command("pg_isready", "--dbname", p.url).Run() == nil
	})
	return p
}

func (*Postgres) Type() string { return "pg" }

func (p *Postgres) Settings(name string) string {
	return fmt.Sprintf(`{"conn_str": %q, "schema_name": %q}`, p.url, name)
}

func (*Postgres) Environ() []string { return nil }

func (p *Postgres) Lose(t testing.TB, name string) (restore func()) {
	t.Helper()
	run := func(statements string) {
		t.Helper()
		output(t, p.command("psql", "--no-psqlrc", "--dbname", p.url, "--command", statements))
	}
	run(fmt.Sprintf(`DROP TABLE IF EXISTS %[1]q.lost; CREATE TABLE %[1]q.lost AS TABLE %[1]q.states; DELETE FROM %[1]q.states`, name))
	return func() {
		t.Helper()
		run(fmt.Sprintf(`DELETE FROM %[1]q.states; INSERT INTO %[1]q.states TABLE %[1]q.lost`, name))
	}
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(p.bin, program), args...)
}

// postgresFolder finds the server's programs, which Debian keeps off PATH.
func postgresFolder(t testing.TB) string {
	t.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
		must(t, err)
		return filepath.Dir(initdb)
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well-formed
	if len(found) == 0 {
		t.Fatal("PostgreSQL's initdb is not on PATH: install your system's postgresql package")
	}
	return filepath.Dir(found[len(found)-1])
}
