package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// thing is a resource that exists only in the state. Any type of it can be moved to another.
type thing struct{ typeName string }

type thingModel struct {
	Name  string       `tfsdk:"name"`
	Value types.String `tfsdk:"value"`
	// Fault makes the create "crash", "hang" until it is interrupted, or "print" a lot.
	Fault types.String `tfsdk:"fault"`
	// Account is that of the provider instance, and Module is from provider_meta.
	Account types.String `tfsdk:"account"`
	Module  types.String `tfsdk:"module"`
}

var thingSchema = schema.Schema{Attributes: map[string]schema.Attribute{
	"name":    schema.StringAttribute{Required: true},
	"value":   schema.StringAttribute{Optional: true},
	"fault":   schema.StringAttribute{Optional: true},
	"account": schema.StringAttribute{Computed: true},
	"module":  schema.StringAttribute{Computed: true},
}}

func (t thing) Metadata(_ context.Context, _ resource.MetadataRequest, response *resource.MetadataResponse) {
	response.TypeName = t.typeName
}

func (thing) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = thingSchema
}

func (thing) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	planned, diagnostics := complete(ctx, request.Plan, request.ProviderMeta)
	response.Diagnostics.Append(diagnostics...)
	switch planned.Fault.ValueString() {
	case "crash":
		log.Print("[DEBUG] a line of the debug log")
		panic("the create of " + planned.Name + " crashed")
	case "hang":
		record("hanging")
		<-ctx.Done()
		response.Diagnostics.AddError("The create was interrupted", "It stopped when it was told to.")
		return
	case "print":
		noise := strings.Repeat("noise ", 200_000)
		fmt.Fprintln(os.Stdout, noise)
		fmt.Fprintln(os.Stderr, noise)
		log.Print(noise) // the logger has the process's real standard error
	}
	response.Diagnostics.Append(save(ctx, planned, &response.State, response.Identity)...)
}

func (thing) Update(ctx context.Context, request resource.UpdateRequest, response *resource.UpdateResponse) {
	planned, diagnostics := complete(ctx, request.Plan, request.ProviderMeta)
	response.Diagnostics.Append(diagnostics...)
	response.Diagnostics.Append(save(ctx, planned, &response.State, response.Identity)...)
}

func (thing) Read(ctx context.Context, request resource.ReadRequest, response *resource.ReadResponse) {
	var stored thingModel
	response.Diagnostics.Append(request.State.Get(ctx, &stored)...)
	response.Diagnostics.Append(save(ctx, stored, &response.State, response.Identity)...)
}

func (thing) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

func (thing) ImportState(ctx context.Context, request resource.ImportStateRequest, response *resource.ImportStateResponse) {
	imported := thingModel{Name: request.ID, Account: types.StringValue(account())}
	response.Diagnostics.Append(save(ctx, imported, &response.State, response.Identity)...)
}

func (thing) MoveState(context.Context) []resource.StateMover {
	move := func(ctx context.Context, request resource.MoveStateRequest, response *resource.MoveStateResponse) {
		var moved thingModel
		response.Diagnostics.Append(request.SourceState.Get(ctx, &moved)...)
		response.Diagnostics.Append(save(ctx, moved, &response.TargetState, response.TargetIdentity)...)
	}
	return []resource.StateMover{{SourceSchema: &thingSchema, StateMover: move}}
}

// complete fills in the computed attributes of a planned thing.
func complete(ctx context.Context, plan tfsdk.Plan, meta tfsdk.Config) (thingModel, diag.Diagnostics) {
	var planned thingModel
	diagnostics := plan.Get(ctx, &planned)
	planned.Account = types.StringValue(account())
	diagnostics.Append(meta.GetAttribute(ctx, path.Root("module"), &planned.Module)...)
	return planned, diagnostics
}

func save(ctx context.Context, model thingModel, state *tfsdk.State, identity *tfsdk.ResourceIdentity) diag.Diagnostics {
	diagnostics := state.Set(ctx, model)
	if identity != nil {
		diagnostics.Append(identity.SetAttribute(ctx, path.Root("name"), model.Name)...)
	}
	return diagnostics
}

// identifiedThing is a thing that has an identity, and so can be listed.
type identifiedThing struct{ thing }

func (identifiedThing) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, response *resource.IdentitySchemaResponse) {
	response.IdentitySchema.Attributes = map[string]identityschema.Attribute{"name": identityschema.StringAttribute{RequiredForImport: true}}
}

func (identifiedThing) ListResourceConfigSchema(context.Context, list.ListResourceSchemaRequest, *list.ListResourceSchemaResponse) {
}

func (identifiedThing) List(ctx context.Context, request list.ListRequest, stream *list.ListResultsStream) {
	stream.Results = func(yield func(list.ListResult) bool) {
		for _, name := range []string{"listed-one", "listed-two"} {
			result := request.NewListResult(ctx)
			result.DisplayName = name
			result.Diagnostics.Append(result.Identity.SetAttribute(ctx, path.Root("name"), name)...)
			if !yield(result) {
				return
			}
		}
	}
}
