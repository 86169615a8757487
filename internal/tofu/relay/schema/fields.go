package schema

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one field of a protocol buffer. Its slices point into the message.
type field struct {
	number protowire.Number
	// encoded is the whole field, with its tag.
	encoded []byte
	// Its value is in one of these, according to its type.
	bytes  []byte
	varint uint64
}

// fields yields a message's fields, up to the first that is malformed.
func fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for rest := message; len(rest) > 0; {
			number, wireType, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			f := field{number: number, encoded: rest[:size]}
			_, _, tagSize := protowire.ConsumeTag(rest)
			switch wireType {
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(rest[tagSize:])
			case protowire.VarintType:
				f.varint, _ = protowire.ConsumeVarint(rest[tagSize:])
			}
			if rest = rest[size:]; !yield(f) {
				return
			}
		}
	}
}

// find returns the zero field if the message has none of that number.
func find(message []byte, number protowire.Number) field {
	for f := range fields(message) {
		if f.number == number {
			return f
		}
	}
	return field{}
}

func appendBytes(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func appendVarint(message []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, number, protowire.VarintType), value)
}
