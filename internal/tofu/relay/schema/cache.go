package schema

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"nyl/internal/durable"
)

const (
	// format is part of every key, so that a change to the files makes the old ones unused.
	format = "1"

	lockPoll = 20 * time.Millisecond
	// lockPatience is how long to wait for another process that is fetching the same schema.
	lockPatience = time.Minute
)

// A file is a protocol buffer with these fields, followed by its checksum.
const (
	storedKey = iota + 1
	storedProtocol
	storedAnswer
	storedIdentities
)

// unreadPrefixes start the variables that differ from unit to unit and that are not meant for providers.
var unreadPrefixes = []string{"TF_VAR_", "TF_CLI_ARGS", "NYL_"}

// Key names a schema in the cache.
type Key string

// KeyOf returns the key of a package's schema in an environment.
//
// The environment counts because it can change a schema: the plugin SDK makes a
// required argument optional when the variable that gives its default is set,
// and some providers have switches. So the key covers which variables are set,
// and the values that are booleans. No other value goes into it.
func KeyOf(packageHash string, env []string) Key {
	settings := map[string]string{}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		settings[name] = value
	}
	var facts []string
	for name, value := range settings {
		if value == "" || slices.ContainsFunc(unreadPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			continue
		}
		if _, err := strconv.ParseBool(value); err == nil {
			name += "=" + value
		}
		facts = append(facts, name)
	}
	slices.Sort(facts)
	sum := sha256.Sum256([]byte(strings.Join(append([]string{format, packageHash}, facts...), "\x00")))
	return Key(hex.EncodeToString(sum[:]))
}

// Cache is a folder of schemas that any number of processes may share. Any of
// its files may be deleted or damaged at any time, and is then made again.
type Cache struct {
	Dir string
	// Unwritable is told why a schema could not be stored. Get succeeds all the same.
	Unwritable func(error)
}

// Get returns a schema, and calls fetch if the cache does not have it. Of several
// processes that miss the same schema, one fetches it and the others wait.
func (c Cache) Get(ctx context.Context, key Key, fetch func() (Schema, error)) (Schema, error) {
	if s, ok := c.read(key); ok {
		return s, nil
	}
	defer c.lock(ctx, key)()
	if s, ok := c.read(key); ok {
		return s, nil
	}
	if err := ctx.Err(); err != nil {
		return Schema{}, err
	}
	s, err := fetch()
	if err != nil {
		return Schema{}, err
	}
	if err := c.write(key, s); err != nil {
		c.Unwritable(err)
	}
	return s, nil
}

// lock only saves work, so Get goes on without it when it can't be had.
func (c Cache) lock(ctx context.Context, key Key) (unlock func()) {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	_ = os.MkdirAll(c.Dir, 0o700) // write reports a folder that can't be made
	lock := flock.New(c.path(key) + ".lock")
	_, _ = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Close() }
}

func (c Cache) path(key Key) string { return filepath.Join(c.Dir, string(key)) }

func (c Cache) read(key Key) (Schema, bool) {
	file, err := os.ReadFile(c.path(key))
	if err != nil || len(file) < crc32.Size {
		return Schema{}, false
	}
	content, sum := file[:len(file)-crc32.Size], file[len(file)-crc32.Size:]
	if crc32.ChecksumIEEE(content) != binary.BigEndian.Uint32(sum) || Key(find(content, storedKey).bytes) != key {
		return Schema{}, false
	}
	identities := find(content, storedIdentities)
	return Schema{
		Protocol: int(find(content, storedProtocol).varint), Answer: find(content, storedAnswer).bytes,
		HasIdentities: identities.encoded != nil, Identities: identities.bytes,
	}, true
}

func (c Cache) write(key Key, s Schema) error {
	content := appendBytes(nil, storedKey, []byte(key))
	content = appendVarint(content, storedProtocol, uint64(s.Protocol))
	if s.HasIdentities {
		content = appendBytes(content, storedIdentities, s.Identities)
	}
	content = appendBytes(content, storedAnswer, s.Answer)
	content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	return durable.WriteFile(c.path(key), content, 0o600)
}
