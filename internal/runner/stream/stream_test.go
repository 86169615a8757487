package stream

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func pair(t *testing.T) (a, b *Stream) {
	config := Config{Version: "1", Patience: 2 * time.Minute}
	a, b = New(config), New(config)
	t.Cleanup(func() { a.Abort(io.ErrClosedPipe); b.Abort(io.ErrClosedPipe) })
	return a, b
}

// faulty passes on so many bytes, damages the next, and then fails.
type faulty struct {
	net.Conn
	left int
}

func (f *faulty) Write(p []byte) (int, error) {
	if f.left -= len(p); f.left >= 0 {
		return f.Conn.Write(p)
	}
	damaged := bytes.Clone(p)
	damaged[len(p)+f.left] ^= 1
	_, _ = f.Conn.Write(damaged[:max(len(p)+f.left+1, len(p)*(-f.left%2))])
	return 0, errors.Join(io.ErrClosedPipe, f.Close())
}

func connect(a, b *Stream, left, right io.ReadWriteCloser) (errA, errB error) {
	var both sync.WaitGroup
	both.Go(func() { errA = a.Attach(left) })
	both.Go(func() { errB = b.Attach(right) })
	both.Wait()
	return errA, errB
}

func TestEveryByteArrivesOnceThroughDropsAndDamage(t *testing.T) {
	a, b := pair(t)
	sent := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	go func() {
		for random := rand.New(rand.NewPCG(1, 2)); t.Context().Err() == nil; {
			left, right := net.Pipe()
			_, _ = connect(a, b, &faulty{left, random.IntN(200_000)}, &faulty{right, random.IntN(200_000)})
		}
	}()
	go func() { _, _ = a.Write(sent); a.CloseWrite() }()
	go func() { _, _ = io.Copy(b, b); b.CloseWrite() }()
	if echoed, err := io.ReadAll(a); err != nil || !bytes.Equal(echoed, sent) {
		t.Fatalf("%d of %d bytes came back: %v", len(echoed), len(sent), err)
	}
}

func TestAQuietConnectionLastsAndALostOneIsNoEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := pair(t)
		left, right := net.Pipe()
		go func(left, right net.Conn) { _, _ = connect(a, b, left, right) }(left, right)
		time.Sleep(time.Hour)
		if _, err := a.Write([]byte("last")); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		_ = left.Close()
		dropped := time.Now()
		if got, err := io.ReadAll(b); string(got) != "last" || !errors.Is(err, ErrLost) || time.Since(dropped) < 2*time.Minute {
			t.Fatalf("got %q and %v after %s", got, err, time.Since(dropped))
		}
	})
}

func TestAWriterWaitsForItsReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := pair(t)
		if n, err := a.Write(make([]byte, 1<<20)); n != a.config.Window || !errors.Is(err, ErrLost) {
			t.Fatalf("wrote %d bytes: %v", n, err)
		}
	})
}

func TestAnotherVersionAndAThirdEndAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := pair(t)
		stranger, newer := pair(t)
		newer.config.Version = "2"
		left, right := net.Pipe()
		err, _ := connect(a, newer, left, right)
		if other, ok := errors.AsType[*VersionError](err); !ok || other.Theirs != "2" {
			t.Errorf("got %v", err)
		}
		left, right = net.Pipe()
		go func(left, right net.Conn) { _, _ = connect(a, b, left, right) }(left, right)
		synctest.Wait()
		left, right = net.Pipe()
		if err, _ := connect(a, stranger, left, right); !errors.Is(err, errStranger) {
			t.Errorf("got %v", err)
		}
	})
}
