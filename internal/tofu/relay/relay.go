// Package relay stands between a tool and its providers, to save what the tool
// pays in every command: hashing each package, and decoding its whole schema.
//
// The tool is told that its providers are already running. The relay answers
// their schemas from a cache, cut down to the types in use, and passes every
// other call to a real provider process, unread. It promises that:
//
//   - A process that has been configured serves one provider instance, and ends with it.
//   - No call is sent twice, and no instance gets a second process after a crash.
//   - No provider is running once Close has returned.
//
// The tool no longer checks packages against the lock file, or versions against
// their constraints. The caller must do both.
package relay

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-exec/tfexec"

	"nyl/internal/parallel"
	"nyl/internal/tofu/relay/plugin"
	"nyl/internal/tofu/relay/schema"
)

// Provider is a package that the caller has verified.
type Provider struct {
	// Source is the full address, as in the lock file: "registry.opentofu.org/hashicorp/aws".
	Source string
	// Executable is an absolute path.
	Executable string
	// Hash identifies the package's content, as the lock file's "h1:" hashes do.
	Hash string
}

// Config is what a relay needs.
type Config struct {
	Providers []Provider
	// Dir and Env are the providers' working folder and whole environment.
	Dir string
	Env []string
	// SocketDir gets a folder that only this user can enter. Its path must be short.
	SocketDir string
	// CacheDir holds the schemas, and may be shared with other relays.
	CacheDir string
	// Types are in use until SetTypes is called.
	Types Types
}

// Types is a set of names of resources, data sources, ephemeral resources, lists
// and actions, of any providers. The zero value is the empty set.
type Types struct {
	all   bool
	names map[string]bool
}

// AllTypes returns the set that leaves every schema whole.
func AllTypes() Types { return Types{all: true} }

// OnlyTypes returns a set of names such as "aws_s3_bucket".
func OnlyTypes(names ...string) Types {
	types := Types{names: map[string]bool{}}
	for _, name := range names {
		types.names[name] = true
	}
	return types
}

func (t Types) has(name string) bool { return t.all || t.names[name] }

// Relay serves the commands of one tool in one folder, one command at a time.
// Call its methods between those commands, from one goroutine.
type Relay struct {
	socketDir string
	standIn   standIn
	endpoints []*endpoint
	clients   *clients
	incidents *incidents
}

// Start returns a relay that is ready for a command. It starts a provider only if
// the cache lacks its schema. The context bounds the start, and not the relay:
// an interrupted tool still needs its providers. An error's text is not masked.
func Start(ctx context.Context, config Config) (*Relay, error) {
	socketDir, err := os.MkdirTemp(config.SocketDir, "")
	if err != nil {
		return nil, err
	}
	standIn, err := startStandIn()
	if err != nil {
		return nil, errors.Join(err, os.Remove(socketDir))
	}
	r := &Relay{socketDir: socketDir, standIn: standIn, clients: newClients(), incidents: &incidents{}}
	if err = r.listen(config); err == nil {
		err = r.SetTypes(ctx, config.Types)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Relay) listen(config Config) error {
	cache := schema.Cache{Dir: config.CacheDir, Unwritable: r.incidents.cacheUnwritable}
	for i, provider := range config.Providers {
		if provider.Hash == "" || !filepath.IsAbs(provider.Executable) {
			return fmt.Errorf("the provider %s needs a hash and an absolute path", provider.Source)
		}
		command := plugin.Command{Executable: provider.Executable, Dir: config.Dir, Env: slices.Clone(config.Env)}
		pool, err := newPool(provider.Source, command, r.incidents)
		if err != nil {
			return err
		}
		e := &endpoint{
			source: provider.Source, socket: filepath.Join(r.socketDir, strconv.Itoa(i)),
			cache: cache, key: schema.KeyOf(provider.Hash, config.Env),
			pool: pool, clients: r.clients, incidents: r.incidents,
		}
		if err := e.listen(); err != nil {
			return err
		}
		r.endpoints = append(r.endpoints, e)
	}
	return nil
}

// SetTypes chooses the types whose schemas the next commands get. It is the only
// method that reads the cache, so nothing that happens there can fail a command.
// After an error, whose text is not masked, the relay should be closed.
func (r *Relay) SetTypes(ctx context.Context, types Types) error {
	var loads []func() error
	for _, e := range r.endpoints {
		loads = append(loads, func() error { return e.loadSchema(ctx, types) })
	}
	return parallel.All(loads...)
}

// Reattach returns the value for tfexec.Reattach. As JSON, it is the value of TF_REATTACH_PROVIDERS.
func (r *Relay) Reattach() tfexec.ReattachInfo {
	info := tfexec.ReattachInfo{}
	for _, e := range r.endpoints {
		info[e.source] = tfexec.ReattachConfig{
			Protocol: "grpc", ProtocolVersion: e.served.Load().Protocol,
			Addr: tfexec.ReattachConfigAddr{Network: "unix", String: e.socket},
			// Without Test, the tool would ignore the protocol's version and kill the process with this id.
			Pid: r.standIn.pid(), Test: true,
		}
	}
	return info
}

// Check returns an error unless the relay can still serve a command: its sockets
// are there, and the executables that it runs are unchanged.
func (r *Relay) Check() error {
	for _, e := range r.endpoints {
		if _, err := os.Stat(e.socket); err != nil {
			return fmt.Errorf("the socket for %s has gone: %w", e.source, err)
		}
		if err := e.pool.checkUnchanged(); err != nil {
			return err
		}
	}
	return nil
}

// Prestart begins to start one process of each provider that has none waiting, and
// returns at once. Call it ahead of a plan or an apply, while there is other work to do.
func (r *Relay) Prestart() {
	for _, e := range r.endpoints {
		e.pool.prestart()
	}
}

// StopSpares ends the processes that are waiting for a command, to free their
// memory. Call it ahead of a long wait.
func (r *Relay) StopSpares() {
	for _, e := range r.endpoints {
		e.pool.dropSpares()
	}
	r.waitForStops()
}

// Settle must follow each command. It returns when the processes that the command
// configured have ended, and reports what happened since it was last called.
func (r *Relay) Settle() Report {
	r.clients.disconnect()
	r.waitForStops()
	return r.incidents.take()
}

func (r *Relay) waitForStops() {
	for _, e := range r.endpoints {
		e.pool.waitForStops()
	}
}

// Missed returns the types that a command's diagnostics name and that were left
// out of the schemas it got. If there are any, plan again with AllTypes. It looks
// for the names alone, since the wording differs between tools and versions.
func (r *Relay) Missed(diagnostics string) []string {
	var missed []string
	isSeparator := func(c rune) bool { return c != '_' && c != '-' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	for word := range strings.FieldsFuncSeq(diagnostics, isSeparator) {
		if slices.ContainsFunc(r.endpoints, func(e *endpoint) bool { return e.served.Load().omitted[word] }) {
			missed = append(missed, word)
		}
	}
	slices.Sort(missed)
	return slices.Compact(missed)
}

// Close ends every provider process, and removes the sockets. It may be called again.
func (r *Relay) Close() error {
	for _, e := range r.endpoints {
		_ = e.server.Close() // its socket is removed below
		e.pool.close()
	}
	r.Settle()
	r.standIn.stop()
	return os.RemoveAll(r.socketDir)
}
