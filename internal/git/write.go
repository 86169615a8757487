package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1" //nolint:gosec // Git's object names
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Batch builds objects in memory, so that one process stores a whole commit.
// It needs no index, and unless it signs, no identity or key.
type Batch struct {
	repo      *Repo
	committer Committer
	objects   map[string]batchObject
	// adopted and safe are the arguments of Adopt.
	adopted []TreeID
	safe    CommitID
}

type batchObject struct {
	kind    objectKind
	content []byte
}

// objectKind is an object's type, numbered as in a pack.
type objectKind byte

const (
	kindCommit objectKind = 1
	kindTree   objectKind = 2
	kindBlob   objectKind = 3
)

var kindNames = [...]string{kindCommit: "commit", kindTree: "tree", kindBlob: "blob"}

// NewBatch returns an empty batch.
func (r *Repo) NewBatch(committer Committer) *Batch {
	return &Batch{repo: r, committer: committer, objects: map[string]batchObject{}}
}

func (f Format) newHash() hash.Hash {
	if f == SHA256 {
		return sha256.New()
	}
	return sha1.New() //nolint:gosec // Git's object names
}

func (b *Batch) add(kind objectKind, content []byte) string {
	sum := b.repo.Format.newHash()
	sum.Write(fmt.Appendf(nil, "%s %d\x00", kindNames[kind], len(content)))
	sum.Write(content)
	id := hex.EncodeToString(sum.Sum(nil))
	b.objects[id] = batchObject{kind, content}
	return id
}

// Blob adds a file's content.
func (b *Batch) Blob(content []byte) BlobID { return BlobID(b.add(kindBlob, content)) }

// minObjectsForPack is the number of objects from which they get a pack of their own.
const minObjectsForPack = 100

// Store durably moves what the batch holds to the object store.
func (b *Batch) Store(ctx context.Context) error {
	if len(b.objects) == 0 {
		return nil
	}
	// Loose objects are compressed when they are pushed or packed, which is soon.
	command := []string{"-c", "core.looseCompression=0", "unpack-objects", "-q"}
	if len(b.objects) >= minObjectsForPack {
		command = []string{"index-pack", "--stdin"}
	}
	_, err := b.repo.Run(ctx, Call{Args: slices.Concat(durably, command), Stdin: b.pack()})
	if err == nil {
		clear(b.objects)
	}
	return err
}

// Compressors are reused, because each takes about a megabyte to set up.
var (
	fastCompressors = compressorPool(zlib.BestSpeed)
	// treeCompressors only copy: a tree is mostly hashes, which don't shrink.
	treeCompressors = compressorPool(zlib.NoCompression)
)

func compressorPool(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		compressor, _ := zlib.NewWriterLevel(nil, level) // the level is valid
		return compressor
	}}
}

func (o batchObject) compressTo(out *bytes.Buffer) {
	pool := fastCompressors
	if o.kind == kindTree {
		pool = treeCompressors
	}
	compressor, _ := pool.Get().(*zlib.Writer)
	defer pool.Put(compressor)
	compressor.Reset(out)
	_, _ = compressor.Write(o.content) // a Buffer takes all
	_ = compressor.Close()
}

// packOverhead is room for the headers of an object, and for the small objects that follow it.
const packOverhead = 4 << 10

// pack encodes the objects as gitformat-pack(5) describes, without deltas.
func (b *Batch) pack() []byte {
	out := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(b.objects)))) //nolint:gosec // far fewer fit in memory
	for _, object := range b.objects {
		out.Grow(len(object.content) + packOverhead)
		size := uint64(len(object.content))
		header := []byte{byte(object.kind)<<4 | byte(size&0x0f)}
		if size >>= 4; size > 0 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, size)
		}
		out.Write(header)
		object.compressTo(out)
	}
	sum := b.repo.Format.newHash()
	sum.Write(out.Bytes())
	return sum.Sum(out.Bytes())
}

// Tidy packs loose objects and merges small packs, once there are enough of
// them to slow reading. It removes no object, reachable or not.
func (r *Repo) Tidy(ctx context.Context) error {
	if !r.needsRepack() {
		return nil
	}
	r.releaseStalePacks()
	_, err := r.Run(ctx, Call{Args: slices.Concat(durably, []string{"repack", "-d", "-l", "-q", "--geometric=2", "--window=1", "--threads=1", "--no-write-bitmap-index"})})
	return err
}

// needsRepack estimates the loose objects from eight of their 256 folders.
func (r *Repo) needsRepack() bool {
	const sampled, maxLoose, maxPacks = 8, 400, 30
	loose, packs := 0, 0
	for i := range sampled {
		entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "objects", fmt.Sprintf("%02x", i))) // an absent folder holds none
		loose += len(entries) * 256 / sampled
	}
	entries, _ := os.ReadDir(r.packFolder())
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".pack" {
			packs++
		}
	}
	return loose > maxLoose || packs > maxPacks
}
