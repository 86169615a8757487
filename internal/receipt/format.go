package receipt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"nyl/internal/finding"
	"nyl/internal/git"
	"nyl/internal/unit"
)

// formatVersion rises with any new field, since readers refuse those that they
// don't know: a writer would drop them.
const formatVersion = 1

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
	case stated.Version > formatVersion:
		return document, finding.Errorf(CodeFormat, "the state has format version %d, and this nyl knows only version %d", stated.Version, formatVersion).
			WithHint("upgrade nyl")
	case stated.Version < 1:
		return document, errors.New("formatVersion is missing")
	}
	return decodeStrictly[T](content)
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

// check finds what would make a record unsafe to act on.
func (r *Record) check(format git.Format) error {
	switch {
	case unit.CheckName("unit", string(r.Name)) != nil:
		return fmt.Errorf("%q is not a unit's name", r.Name)
	case r.UID == "":
		return errors.New("uid is missing")
	case r.Kind == "":
		return errors.New("kind is missing")
	case r.Receipt != nil && r.Receipt.Key == "":
		return errors.New("receipt.key is missing")
	case r.Attempt != nil && !plainName(string(r.Attempt.ID)):
		return errors.New("attempt.id is missing or malformed")
	case r.Rescue != nil && !plainName(string(r.Rescue.Attempt)):
		return errors.New("rescue.attempt is missing or malformed")
	case r.Sent == nil:
		return nil
	}
	if source := r.Sent.Source; !format.IsID(string(source.Tree)) || source.Remote != "" && !format.IsID(string(source.Remote)) {
		return errors.New("sent.source does not name a tree")
	}
	return nil
}

// plainName reports whether a text can name a folder inside another.
func plainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

// unreadable explains why a file of the state could not be read.
func (s *Store) unreadable(ctx context.Context, ref git.RefName, file string, cause error) error {
	if _, explained := errors.AsType[finding.Finding](cause); explained || ctx.Err() != nil {
		return cause
	}
	return finding.Errorf(CodeDamaged, "%s of %s is damaged: %s", oneLine(file), s.describe(ref), oneLine(cause.Error())).
		WithHint("commit a sound version on top of that ref; its history holds the earlier ones (see docs/state.md)")
}

// describe names a ref, and the repository that it is in.
func (s *Store) describe(ref git.RefName) string {
	if s.Shared() {
		return fmt.Sprintf("%s in %s", ref, s.remote.URL())
	}
	return string(ref)
}
