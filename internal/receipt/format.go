package receipt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// The files of a state commit.
const (
	headerFile    = "state.json"
	unitsFolder   = "units"
	recordSuffix  = ".json"
	rescuedFolder = "rescued"
	rescuedSuffix = ".age"
)

func recordFile(name unit.Name) string  { return string(name) + recordSuffix }
func rescuedFile(name unit.Name) string { return string(name) + rescuedSuffix }

func encode[T any](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(document)
	return out.Bytes(), err
}

// decodeStrictly refuses unknown and repeated names. Most of a run with nothing to do is spent here.
func decodeStrictly[T any](content []byte) (document T, err error) {
	err = jsonv2.Unmarshal(content, &document, jsonv2.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	return document, err
}

// decodeVersioned reads a document that states its format version.
func decodeVersioned[T any](content []byte) (document T, err error) {
	var stated struct {
		Version int `json:"formatVersion"`
	}
	switch err := json.Unmarshal(content, &stated); {
	case err != nil:
		return document, err
	case stated.Version > newestFormat:
		return document, finding.Errorf(CodeFormat, "the state has format version %d, and this nyl knows only those up to %d", stated.Version, newestFormat).
			WithHint("upgrade nyl")
	case stated.Version < format1:
		return document, errors.New("formatVersion is missing")
	}
	return decodeStrictly[T](content)
}

func decodeHeader(content []byte, format git.Format) (Header, error) {
	header, err := decodeVersioned[Header](content)
	if err != nil {
		return header, err
	}
	return header, cmp.Or(checkCommands("rules.checks", header.Rules.Checks), header.checkPromotion(format))
}

func decodeRecord(name unit.Name, content []byte, format git.Format) (*Record, error) {
	record, err := decodeStrictly[Record](content)
	if err != nil {
		return nil, err
	}
	if record.Name != name {
		return nil, fmt.Errorf("it is the record of %q", record.Name)
	}
	return &record, record.check(format)
}

// unreadable explains why a file of the state could not be read.
func (r *stateRefs) unreadable(ctx context.Context, ref git.RefName, file string, cause error) error {
	if _, explained := errors.AsType[finding.Finding](cause); explained || ctx.Err() != nil {
		return cause
	}
	return finding.Errorf(CodeDamaged, "%s of %s is damaged: %s", oneLine(file), r.describe(ref), oneLine(cause.Error())).
		WithHint("commit a sound version on top of that ref; its history holds the earlier ones (see docs/state.md)")
}

// explainBrokenRef gives a finding for a ref that names no commit.
func explainBrokenRef(err error) error {
	broken, ok := errors.AsType[*git.BrokenRefError](err)
	if !ok {
		return err
	}
	return finding.Errorf(CodeDamaged, "a ref of the state is damaged: %s", oneLine(broken.Error())).
		WithHint("write the id of its last commit into that file; `git for-each-ref refs/nyl refs/nyl-seen` or `git fsck --lost-found` shows it")
}
