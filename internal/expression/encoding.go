package expression

import (
	"crypto/md5"  //nolint:gosec // for Terraform's function of that name
	"crypto/sha1" //nolint:gosec // likewise
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Encodings holds Terraform's ways to turn bytes into text, by the ending of their functions' names.
var Encodings = map[string]func([]byte) string{
	"base64": base64.StdEncoding.EncodeToString,
	"md5":    func(data []byte) string { return fmt.Sprintf("%x", md5.Sum(data)) },  //nolint:gosec // see the import
	"sha1":   func(data []byte) string { return fmt.Sprintf("%x", sha1.Sum(data)) }, //nolint:gosec // see the import
	"sha256": func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
	"sha512": func(data []byte) string { return fmt.Sprintf("%x", sha512.Sum512(data)) },
	"base64sha256": func(data []byte) string {
		sum := sha256.Sum256(data)
		return base64.StdEncoding.EncodeToString(sum[:])
	},
}

func textFunction(call func(args []cty.Value) (string, error), types ...cty.Type) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			text, err := call(args)
			return cty.StringVal(text), err
		},
	}
	for _, t := range types {
		spec.Params = append(spec.Params, function.Parameter{Type: t})
	}
	return function.New(spec)
}

func encoder(name string) function.Function {
	return textFunction(func(args []cty.Value) (string, error) { return Encodings[name]([]byte(args[0].AsString())), nil }, cty.String)
}

func base64Decode(args []cty.Value) (string, error) {
	data, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(data) {
		return "", errors.New("it is not the base64 of a text")
	}
	return string(data), nil
}
