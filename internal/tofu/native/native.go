// Package native reads what Terraform and OpenTofu write: a plan's JSON, a
// state file, and the state inside a saved plan. Numbers stay exact, and what it
// says of a plan's changes depends on no sensitive value and on no ordering.
package native

import (
	"bytes"
	"encoding/json"
	"errors"
)

var errNoDocument = errors.New("it holds no JSON document")

// decode reads the JSON object in a tool's output, and returns its bytes. The
// tools and their wrappers print warnings before and after it.
func decode[T any](output []byte) (target T, document []byte, err error) {
	if !bytes.HasPrefix(output, []byte("{")) {
		start := bytes.Index(output, []byte("\n{"))
		if start < 0 {
			return target, nil, errNoDocument
		}
		output = output[start+1:]
	}
	decoder := json.NewDecoder(bytes.NewReader(output))
	if err := decoder.Decode(&target); err != nil {
		return target, nil, err
	}
	return target, output[:decoder.InputOffset()], nil
}
