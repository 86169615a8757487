package relay

import (
	"strings"

	"nyl/internal/tofu/relay/plugin"
)

// role is what a call means for the choice of a process.
type role int

const (
	// exclusive calls may leave something behind in a process, so their instance
	// keeps that process. A call that the relay does not know is taken for one.
	exclusive role = iota
	// stateless calls leave nothing behind. Until an instance has its own process, a spare one answers them.
	stateless
	// validatingProvider calls are stateless too. But a tool sends one only to a process
	// that has nothing else to do, and it can take seconds, so each has a spare to itself.
	validatingProvider
	configuring
	// operating calls make sense only after the instance has been configured.
	operating
	interrupting
	shuttingDown
	// idling calls are streams of go-plugin that carry nothing a tool acts on.
	idling
)

func roleOf(method string) role {
	switch method {
	case plugin.ShutdownMethod:
		return shuttingDown
	case plugin.StdioMethod, plugin.BrokerMethod:
		return idling
	}
	service, name, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	if service != "tfplugin5.Provider" && service != "tfplugin6.Provider" {
		return exclusive
	}
	switch name {
	case "GetMetadata", "GetFunctions", "CallFunction",
		"ValidateResourceTypeConfig", "ValidateResourceConfig",
		"ValidateDataSourceConfig", "ValidateDataResourceConfig",
		"ValidateEphemeralResourceConfig", "ValidateListResourceConfig", "ValidateActionConfig":
		return stateless
	case "PrepareProviderConfig", "ValidateProviderConfig":
		return validatingProvider
	case "Configure", "ConfigureProvider":
		return configuring
	case "ReadResource", "PlanResourceChange", "ApplyResourceChange", "ImportResourceState",
		"ReadDataSource", "OpenEphemeralResource", "ListResource", "InvokeAction":
		return operating
	case "Stop", "StopProvider":
		return interrupting
	}
	return exclusive
}
