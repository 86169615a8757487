package expression

import (
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"nyl/internal/digest"
)

// FromCty converts a value of HCL's, if all of it is known.
func FromCty(value cty.Value) (digest.Value, bool) {
	if !value.IsWhollyKnown() {
		return digest.Value{}, false
	}
	data, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	if err != nil {
		return digest.Value{}, false
	}
	converted, err := digest.Parse(data)
	return converted, err == nil
}

// ToCty converts a value for HCL. One that HCL can't hold is unknown.
func ToCty(value digest.Value) cty.Value {
	var converted ctyjson.SimpleJSONValue
	if err := converted.UnmarshalJSON(value.AppendJSON(nil)); err != nil {
		return cty.DynamicVal
	}
	return converted.Value
}
