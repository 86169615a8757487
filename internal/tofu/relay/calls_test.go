package relay

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"nyl/internal/tofu/relay/plugin"
	"nyl/internal/tofu/relay/rpc"
)

const service = "/tfplugin6.Provider/"

// client is one provider instance, for calls that no tool can be made to send at a chosen moment.
type client struct {
	t    *testing.T
	conn *http.ClientConn
}

func connect(t *testing.T, r *Relay) client {
	t.Helper()
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", r.Reattach()[fixtureSource].Addr.String)
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	conn, err := transport.NewClientConn(t.Context(), "http", "localhost:80")
	must(t, err)
	return client{t, conn}
}

func (c client) try(name string, request []byte) ([]byte, error) {
	return rpc.Call(c.t.Context(), c.conn, service+name, request)
}

func (c client) call(name string, request []byte) []byte {
	c.t.Helper()
	answer, err := c.try(name, request)
	must(c.t, err)
	return answer
}

func field(number protowire.Number, value string) []byte {
	return protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// valueField holds a DynamicValue in its JSON form. It is the second field of every request here.
func valueField(json string) []byte { return field(2, string(field(2, json))) }

func configuration(account string) []byte { return valueField(`{"account": "` + account + `"}`) }

func shoutOf(text string) []byte { return append(field(1, "shout"), valueField(`"`+text+`"`)...) }

var readOfCaller = append(field(1, "fixture_caller"), valueField(`{}`)...)

func wantAnswer(t *testing.T, answer []byte, text string) {
	t.Helper()
	if !bytes.Contains(answer, []byte(text)) {
		t.Fatalf("the answer %.200q lacks %.200q", answer, text)
	}
}

func TestEachConfiguredInstanceHasAProcessToItself(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	validating, first, second := connect(t, r), connect(t, r), connect(t, r)
	for _, c := range []client{validating, first, second} {
		wantAnswer(t, c.call("CallFunction", shoutOf("hello")), "HELLO")
	}
	b.wantEvents("start", 1)

	first.call("ConfigureProvider", configuration("first"))
	second.call("ConfigureProvider", configuration("second"))
	b.wantEvents("start", 2)
	validating.call("CallFunction", shoutOf("again"))
	if last := b.pids("CallFunction")[3]; slices.Contains(b.pids("Configure"), last) {
		t.Errorf("the configured process %d served another instance", last)
	}

	_, err := first.try("ConfigureProvider", configuration("third"))
	wantError(t, err, "configured a second time")
	_, err = validating.try("ReadDataSource", readOfCaller)
	wantError(t, err, "used before it was configured")
	wantAnswer(t, first.call("ReadDataSource", readOfCaller), "first")
	wantAnswer(t, second.call("ReadDataSource", readOfCaller), "second")

	_, err = rpc.Call(t.Context(), first.conn, plugin.ShutdownMethod, nil)
	must(t, err)
	must(t, second.conn.Close())
	waitFor(t, "the end of both processes", func() bool { return len(living(b.pids("Configure"))) == 0 })
	b.wantEvents("Shutdown", 2)
	if report := r.Settle(); len(report.Refusals) != 2 || len(report.Crashes) != 0 {
		t.Errorf("got the report %+v, want the two refusals", report)
	}
}

func TestAProcessStartsOnlyWhenItIsNeededOrAskedFor(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	must(t, b.start(AllTypes()).Close())
	must(t, os.Remove(b.journal))

	r := b.start(OnlyTypes("fixture_thing"))
	c := connect(t, r)
	for _, name := range []string{"GetProviderSchema", "GetResourceIdentitySchemas"} {
		if answer := string(c.call(name, nil)); !strings.Contains(answer, "fixture_thing") || strings.Contains(answer, "fixture_unused") {
			t.Errorf("%s is not cut down to the thing: %q", name, answer)
		}
	}
	c.call("StopProvider", nil)
	b.wantEvents("start", 0)

	r.Prestart()
	b.awaitEvent("start")
	wantQuiet(t, r.Settle())
	r.Prestart()
	connect(t, r).call("ConfigureProvider", configuration("first"))
	b.wantEvents("start", 1)
	b.wantEvents("GetProviderSchema", 0)
}

func TestAnOldProviderIsAskedForItsSchemaInEachProcess(t *testing.T) {
	t.Parallel()
	b := newBench(t, "FIXTURE_OLD=1")
	r := b.start(Types{})
	connect(t, r).call("ConfigureProvider", configuration("first"))
	connect(t, r).call("ConfigureProvider", configuration("second"))
	b.wantEvents("GetProviderSchema", 2)
	_, err := connect(t, r).try("GetResourceIdentitySchemas", nil)
	if status, _ := errors.AsType[rpc.Status](err); status.Code != rpc.Unimplemented {
		t.Errorf("got %v for the identities, want Unimplemented", err)
	}
}

func TestUnknownCallsAndFieldsAndLargeMessagesReachTheProvider(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(Types{})
	c := connect(t, r)
	_, err := c.try("CallOfALaterProtocol", nil)
	wantError(t, err, "unknown method CallOfALaterProtocol for service tfplugin6.Provider (gRPC status 12)")
	wantAnswer(t, c.call("GetProviderSchema", field(99, "a field of a later protocol")), "fixture_unused")

	const aboveTheDefaultLimit = 5 << 20
	wantAnswer(t, c.call("CallFunction", shoutOf(strings.Repeat("a", aboveTheDefaultLimit))), strings.Repeat("A", aboveTheDefaultLimit))

	// The unknown call may have left something behind in its process.
	connect(t, r).call("CallFunction", shoutOf("another"))
	b.wantEvents("start", 2)
}

func TestStreamsPassEachEventAsItComes(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	c := connect(t, b.start(AllTypes()))
	c.call("ConfigureProvider", configuration("first"))
	signal := filepath.Join(b.config.Dir, "signal")
	stream, err := rpc.Open(t.Context(), c.conn, service+"InvokeAction",
		append(field(1, "fixture_announce"), valueField(`{"wait_for": "`+signal+`"}`)...))
	must(t, err)
	defer stream.Body.Close()
	events := bufio.NewReader(stream.Body)
	for seen := ""; !strings.HasSuffix(seen, "first event"); {
		next, err := events.ReadByte()
		must(t, err)
		seen += string(next)
	}
	must(t, os.WriteFile(signal, nil, 0o600))
	rest, err := io.ReadAll(events)
	must(t, err)
	wantAnswer(t, rest, "last event")
	if status := stream.Trailer.Get("Grpc-Status"); status != "0" {
		t.Errorf("the stream ended with the status %q", status)
	}
}

func TestIdleStreamsStayOpenSoThatTheToolKeepsItsConnection(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	c := connect(t, r)
	for _, method := range []string{plugin.BrokerMethod, plugin.StdioMethod} {
		go func() { _, _ = rpc.Call(t.Context(), c.conn, method, nil) }() // it fails when the relay hangs up
	}
	waitFor(t, "both streams", func() bool { return c.conn.InFlight() == 2 })
	c.call("ConfigureProvider", configuration("first"))
	if open := c.conn.InFlight(); open < 2 {
		t.Errorf("%d streams are open, want both", open)
	}
	wantQuiet(t, r.Settle())
}

// hangInAFunction returns an instance whose call lasts until it is interrupted, and that call's result.
func hangInAFunction(b *bench, r *Relay) (client, <-chan error) {
	c, answered := connect(b.t, r), make(chan error, 1)
	go func() {
		_, err := c.try("CallFunction", shoutOf("hang"))
		answered <- err
	}()
	b.awaitEvent("hanging")
	return c, answered
}

func TestAnInterruptReachesABorrowedProcessWhichIsNotUsedAgain(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	c, answered := hangInAFunction(b, r)
	connect(t, r).call("ConfigureProvider", configuration("first"))
	c.call("StopProvider", nil)
	must(t, <-answered)
	c.call("CallFunction", shoutOf("again"))
	b.wantEvents("start", 3)
}

func TestAProviderBlockIsValidatedInAProcessThatHasNothingElseToDo(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	r := b.start(AllTypes())
	busy, answered := hangInAFunction(b, r)
	c := connect(t, r)
	c.call("ValidateProviderConfig", field(1, string(field(2, `{"account": "first"}`))))
	c.call("ConfigureProvider", configuration("first"))
	if validated := b.pids("ValidateProviderConfig"); slices.Equal(validated, b.pids("hanging")) || !slices.Equal(validated, b.pids("Configure")) {
		t.Errorf("the process %v validated, %v was busy and %v was configured", validated, b.pids("hanging"), b.pids("Configure"))
	}
	busy.call("StopProvider", nil)
	must(t, <-answered)
}

func TestACrashedInstanceGetsNoSecondProcess(t *testing.T) {
	t.Parallel()
	b := newBench(t, "FIXTURE_CRASH_IN=CallFunction")
	r := b.start(AllTypes())
	c := connect(t, r)
	c.call("ConfigureProvider", configuration("first"))
	_, err := c.try("CallFunction", shoutOf("hello"))
	wantError(t, err, "is not running (gRPC status 14)")
	_, err = c.try("ReadDataSource", readOfCaller)
	wantError(t, err, "is not running (gRPC status 14)")
	b.wantEvents("start", 1)
	if crashes := r.Settle().Crashes; len(crashes) != 1 {
		t.Errorf("got the crashes %+v, want one", crashes)
	}

	_, err = connect(t, r).try("CallFunction", shoutOf("hello"))
	wantError(t, err, "is not running")
	if crashes := r.Settle().Crashes; len(crashes) != 1 || !strings.HasPrefix(crashes[0].Stderr, "panic: told to crash") {
		t.Errorf("got the crashes %+v, want that of the spare process", crashes)
	}
}
