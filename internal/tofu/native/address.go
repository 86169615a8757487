package native

import (
	"nyl/internal/digest"
	"nyl/internal/lazy"
	"nyl/internal/secret"
)

// addressPart is a module's or a resource's part of an address, with its instance key.
var addressPart = lazy.Regexp(`((?:data\.)?[\pL\pN_-]+\.[\pL\pN_-]+)(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`)

func maskAddress(masker *secret.Masker, address string) string {
	return secret.MaskAddress(address, func(key string) string { return masker.MaskValue(digest.String(key)).Text() })
}

// Names returns the names in the plan's addresses, such as module.network and aws_vpc.main.
func (p *Plan) Names() []string {
	var names []string
	for _, resource := range p.ResourceChanges {
		names = append(append(names, namesIn(resource.Address)...), namesIn(resource.PreviousAddress)...)
	}
	return names
}

func namesIn(address string) []string {
	var names []string
	for _, part := range addressPart().FindAllStringSubmatch(address, -1) {
		names = append(names, part[1])
	}
	return names
}
