package main

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/metaschema"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// configuredAccount belongs to the whole process, as a real provider's client
// does. Instances that shared a process would therefore mix up their accounts.
var configuredAccount atomic.Value

func account() string { return configuredAccount.Load().(string) }

type fixture struct{}

func (fixture) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "fixture"
}

// Schema depends on the environment, as it does in the plugin SDK for a required argument with a default.
func (fixture) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	hasDefault := os.Getenv("FIXTURE_ACCOUNT") != ""
	response.Schema.Attributes = map[string]schema.Attribute{"account": schema.StringAttribute{Required: !hasDefault, Optional: hasDefault}}
}

func (fixture) MetaSchema(_ context.Context, _ provider.MetaSchemaRequest, response *provider.MetaSchemaResponse) {
	response.Schema.Attributes = map[string]metaschema.Attribute{"module": metaschema.StringAttribute{Optional: true}}
}

func (fixture) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	var written types.String
	response.Diagnostics.Append(request.Config.GetAttribute(ctx, path.Root("account"), &written)...)
	configuredAccount.Store(cmp.Or(written.ValueString(), os.Getenv("FIXTURE_ACCOUNT")))
}

func (fixture) Resources(context.Context) []func() resource.Resource {
	constructor := func(name string) func() resource.Resource {
		return func() resource.Resource {
			if os.Getenv("FIXTURE_OLD") != "" {
				return thing{name}
			}
			return identifiedThing{thing{name}}
		}
	}
	return []func() resource.Resource{constructor("fixture_thing"), constructor("fixture_widget"), constructor("fixture_unused")}
}

func (fixture) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return caller{} }}
}

func (fixture) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return token{} }}
}

func (fixture) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return shout{} }}
}

func (fixture) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return announce{} }}
}

func (fixture) ListResources(context.Context) []func() list.ListResource {
	if os.Getenv("FIXTURE_OLD") != "" {
		return nil
	}
	return []func() list.ListResource{func() list.ListResource { return identifiedThing{thing{"fixture_thing"}} }}
}
