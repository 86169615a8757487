package evaluate

import (
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync"

	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"nyl/internal/expression"
	"nyl/internal/tofu/module"
)

// functions holds Terraform's functions whose result depends on their arguments alone.
var functions = sync.OnceValue(func() map[string]function.Function {
	all := maps.Clone(expression.Functions())
	maps.Copy(all, module.PureFunctions())
	maps.Copy(all, map[string]function.Function{
		"yamldecode":  yaml.YAMLDecodeFunc,
		"startswith":  textTest(strings.HasPrefix),
		"endswith":    textTest(strings.HasSuffix),
		"strcontains": textTest(strings.Contains),
		"urlencode": pure(func(args []cty.Value) (cty.Value, error) {
			return cty.StringVal(url.QueryEscape(args[0].AsString())), nil
		}, cty.String),
		"alltrue": pure(func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(!slices.ContainsFunc(args[0].AsValueSlice(), func(v cty.Value) bool { return !v.RawEquals(cty.True) })), nil
		}, cty.List(cty.Bool)),
		"anytrue": pure(func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(slices.ContainsFunc(args[0].AsValueSlice(), cty.True.RawEquals)), nil
		}, cty.List(cty.Bool)),
		"cidrnetmask": pure(cidrNetmask, cty.String),
		"cidrsubnets": function.New(&function.Spec{
			Params: []function.Parameter{{Type: cty.String}}, VarParam: &function.Parameter{Type: cty.Number},
			Type: function.StaticReturnType(cty.List(cty.String)), Impl: cidrSubnets,
		}),
		"sum":   pure(sum, cty.List(cty.Number)),
		"one":   pure(one, cty.DynamicPseudoType),
		"index": pure(indexOf, cty.DynamicPseudoType, cty.DynamicPseudoType),
	})
	return all
})

func pure(call func(args []cty.Value) (cty.Value, error), types ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
	}
	for _, t := range types {
		spec.Params = append(spec.Params, function.Parameter{Type: t})
	}
	return function.New(spec)
}

func textTest(test func(text, part string) bool) function.Function {
	return pure(func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	}, cty.String, cty.String)
}

func sum(args []cty.Value) (total cty.Value, err error) {
	if args[0].LengthInt() == 0 {
		return cty.NilVal, errors.New("the list is empty")
	}
	total = cty.Zero
	for _, item := range args[0].AsValueSlice() {
		if total, err = stdlib.Add(total, item); err != nil {
			break
		}
	}
	return total, err
}

func one(args []cty.Value) (cty.Value, error) {
	switch {
	case !IsList(args[0]) || args[0].LengthInt() > 1:
		return cty.NilVal, errors.New("it is no list of one item at most")
	case args[0].LengthInt() == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return args[0].AsValueSlice()[0], nil
}

func indexOf(args []cty.Value) (cty.Value, error) {
	if IsList(args[0]) {
		if i := slices.IndexFunc(args[0].AsValueSlice(), args[1].RawEquals); i >= 0 {
			return cty.NumberIntVal(int64(i)), nil
		}
	}
	return cty.NilVal, errors.New("the list has no such item")
}

func cidrNetmask(args []cty.Value) (cty.Value, error) {
	_, network, err := net.ParseCIDR(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(net.IP(network.Mask).String()), nil
}

// cidrSubnets gives each subnet the first free place at which one of its size may start.
func cidrSubnets(args []cty.Value, _ cty.Type) (cty.Value, error) {
	const mostBits = 32
	subnets := []cty.Value{}
	var used int64 // in parts of the prefix, which has 2^mostBits
	for _, extra := range args[1:] {
		bits, _ := extra.AsBigFloat().Int64()
		if bits < 1 || bits > mostBits {
			return cty.NilVal, errors.New("a subnet must add 1 to 32 bits")
		}
		size := int64(1) << (mostBits - bits)
		number := (used + size - 1) / size
		subnet, err := expression.Functions()["cidrsubnet"].Call([]cty.Value{args[0], extra, cty.NumberIntVal(number)})
		if err != nil {
			return cty.NilVal, err
		}
		subnets, used = append(subnets, subnet), (number+1)*size
	}
	if len(subnets) == 0 {
		return cty.ListValEmpty(cty.String), nil
	}
	return cty.ListVal(subnets), nil
}
