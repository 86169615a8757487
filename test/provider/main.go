// Command provider is a provider for tests, with one of everything that the
// protocol has, and faults on cue. It is a module of its own, so that its
// libraries stay out of nyl's. Its variables are:
//
//	FIXTURE_PROTOCOL=5     speak protocol 5 in place of 6
//	FIXTURE_OLD=1          fail until asked for the schema, and know nothing of identities
//	FIXTURE_JOURNAL=FILE   append a line of "PID CALL" for the start and for each call
//	FIXTURE_ACCOUNT=NAME   the default of the provider's account, which is otherwise required
//	FIXTURE_CRASH_IN=CALL  panic in that call
package main

import (
	"context"
	"fmt"
	"os"
	"path"
	"sync/atomic"

	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const largestMessage = 256 << 20

func main() {
	record("start")
	protocol := uint(6)
	var served plugin.Plugin = &tf6server.GRPCProviderPlugin{GRPCProvider: providerserver.NewProtocol6(fixture{})}
	if os.Getenv("FIXTURE_PROTOCOL") == "5" {
		protocol, served = 5, &tf5server.GRPCProviderPlugin{GRPCProvider: providerserver.NewProtocol5(fixture{})}
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  protocol,
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		Plugins: plugin.PluginSet{"provider": served},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(largestMessage), grpc.UnaryInterceptor(intercept))...)
		},
	})
}

var askedForSchema atomic.Bool

func intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	call := path.Base(info.FullMethod)
	record(call)
	if call == os.Getenv("FIXTURE_CRASH_IN") {
		panic("told to crash in " + call)
	}
	switch {
	case os.Getenv("FIXTURE_OLD") == "" || call == "Shutdown":
	case call == "GetSchema" || call == "GetProviderSchema":
		askedForSchema.Store(true)
		response, err := handle(ctx, request)
		if err == nil {
			schema := response.(proto.Message).ProtoReflect()
			capabilities := schema.Mutable(schema.Descriptor().Fields().ByName("server_capabilities")).Message()
			capabilities.Clear(capabilities.Descriptor().Fields().ByName("get_provider_schema_optional"))
		}
		return response, err
	case call == "GetResourceIdentitySchemas":
		return nil, status.Error(codes.Unimplemented, "unknown method")
	case !askedForSchema.Load():
		return nil, status.Error(codes.Internal, call+" came before the call for the schema")
	}
	return handle(ctx, request)
}

func record(event string) {
	if journal, err := os.OpenFile(os.Getenv("FIXTURE_JOURNAL"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(journal, os.Getpid(), event)
		journal.Close()
	}
}
