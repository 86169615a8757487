package worker

import (
	"encoding/json"
	"io"
	"sync"
	"time"

	"nyl/internal/parallel"
)

const (
	batchBytes = 64 << 10
	batchDelay = 10 * time.Millisecond
	// lineOverhead makes empty lines fill a batch too.
	lineOverhead = 16
)

// outbox is the worker's end of the replies. It holds at most one batch of log
// lines: a slow parent slows the tool down, and a dead one is no longer told.
type outbox struct {
	mu      sync.Mutex
	encoder *json.Encoder
	lines   []string
	size    int
}

func newOutbox(pipe io.Writer) *outbox { return &outbox{encoder: json.NewEncoder(pipe)} }

func (o *outbox) log(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.lines) == 0 {
		parallel.AfterFunc(batchDelay, func() { o.send(reply{}) })
	}
	o.lines = append(o.lines, line)
	if o.size += len(line) + lineOverhead; o.size >= batchBytes {
		o.write(reply{})
	}
}

// send writes r after the lines that wait. An empty reply only flushes them.
func (o *outbox) send(r reply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write(r)
}

func (o *outbox) write(r reply) {
	r.Log, o.lines, o.size = o.lines, nil, 0
	if r.Log != nil || r.Progress != nil || r.Answer != nil {
		_ = o.encoder.Encode(r) // the end of the orders tells of a dead parent
	}
}
