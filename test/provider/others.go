package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/action"
	actionschema "github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	ephemeralschema "github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// caller is a data source that gives the provider's account and working folder.
type caller struct{}

func (caller) Metadata(_ context.Context, _ datasource.MetadataRequest, response *datasource.MetadataResponse) {
	response.TypeName = "fixture_caller"
}

func (caller) Schema(_ context.Context, _ datasource.SchemaRequest, response *datasource.SchemaResponse) {
	response.Schema.Attributes = map[string]dataschema.Attribute{
		"account": dataschema.StringAttribute{Computed: true},
		"folder":  dataschema.StringAttribute{Computed: true},
	}
}

func (caller) Read(ctx context.Context, _ datasource.ReadRequest, response *datasource.ReadResponse) {
	folder, err := os.Getwd()
	if err != nil {
		response.Diagnostics.AddError("No working folder", err.Error())
	}
	response.Diagnostics.Append(response.State.SetAttribute(ctx, path.Root("account"), account())...)
	response.Diagnostics.Append(response.State.SetAttribute(ctx, path.Root("folder"), folder)...)
}

// token is an ephemeral resource whose value is made from the provider's account.
type token struct{}

func (token) Metadata(_ context.Context, _ ephemeral.MetadataRequest, response *ephemeral.MetadataResponse) {
	response.TypeName = "fixture_token"
}

func (token) Schema(_ context.Context, _ ephemeral.SchemaRequest, response *ephemeral.SchemaResponse) {
	response.Schema.Attributes = map[string]ephemeralschema.Attribute{"value": ephemeralschema.StringAttribute{Computed: true}}
}

func (token) Open(ctx context.Context, _ ephemeral.OpenRequest, response *ephemeral.OpenResponse) {
	response.Diagnostics.Append(response.Result.SetAttribute(ctx, path.Root("value"), "token-of-"+account())...)
}

// shout is a function that returns its text in capitals. Given "hang", it waits for an interrupt.
type shout struct{}

func (shout) Metadata(_ context.Context, _ function.MetadataRequest, response *function.MetadataResponse) {
	response.Name = "shout"
}

func (shout) Definition(_ context.Context, _ function.DefinitionRequest, response *function.DefinitionResponse) {
	response.Definition.Parameters = []function.Parameter{function.StringParameter{Name: "text"}}
	response.Definition.Return = function.StringReturn{}
}

func (shout) Run(ctx context.Context, request function.RunRequest, response *function.RunResponse) {
	var text string
	if response.Error = request.Arguments.Get(ctx, &text); response.Error != nil {
		return
	}
	if text == "hang" {
		record("hanging")
		<-ctx.Done()
	}
	response.Error = response.Result.Set(ctx, strings.ToUpper(text))
}

// announce is an action that streams two events. Between them it waits for the file wait_for, if that is set.
type announce struct{}

func (announce) Metadata(_ context.Context, _ action.MetadataRequest, response *action.MetadataResponse) {
	response.TypeName = "fixture_announce"
}

func (announce) Schema(_ context.Context, _ action.SchemaRequest, response *action.SchemaResponse) {
	response.Schema.Attributes = map[string]actionschema.Attribute{"wait_for": actionschema.StringAttribute{Optional: true}}
}

func (announce) Invoke(ctx context.Context, request action.InvokeRequest, response *action.InvokeResponse) {
	var file types.String
	response.Diagnostics.Append(request.Config.GetAttribute(ctx, path.Root("wait_for"), &file)...)
	response.SendProgress(action.InvokeProgressEvent{Message: "first event"})
	for !file.IsNull() && ctx.Err() == nil {
		if _, err := os.Stat(file.ValueString()); err == nil {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	response.SendProgress(action.InvokeProgressEvent{Message: "last event"})
}
