package stream

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A frame's layout must never change: it is how two versions of nyl tell each other that they differ.
//
//	kind (1)  offset (8)  consumed (8)  length (4)  payload  CRC-32 of all that (4)
const (
	headerSize   = 21
	checksumSize = 4
	maxPayload   = 32 << 10
)

type kind byte

const (
	kindHello kind = 'H'
	// kindData with no payload is a ping.
	kindData kind = 'D'
	kindEnd  kind = 'E'
)

type frame struct {
	kind kind
	// offset is where the payload stands in the sender's stream, and consumed how much the sender has read of the other.
	offset, consumed uint64
	payload          []byte
}

var errDamaged = errors.New("the connection carries something other than nyl's frames")

func (f frame) encode() []byte {
	data := append(make([]byte, 0, headerSize+len(f.payload)+checksumSize), byte(f.kind))
	data = binary.BigEndian.AppendUint64(data, f.offset)
	data = binary.BigEndian.AppendUint64(data, f.consumed)
	data = binary.BigEndian.AppendUint32(data, uint32(len(f.payload)))
	data = append(data, f.payload...)
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func readFrame(r io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	length := binary.BigEndian.Uint32(header[17:])
	if length > maxPayload {
		return frame{}, errDamaged
	}
	rest := make([]byte, length+checksumSize)
	if _, err := io.ReadFull(r, rest); err != nil {
		return frame{}, err
	}
	payload := rest[:length]
	if crc32.Update(crc32.ChecksumIEEE(header[:]), crc32.IEEETable, payload) != binary.BigEndian.Uint32(rest[length:]) {
		return frame{}, errDamaged
	}
	return frame{kind: kind(header[0]), offset: binary.BigEndian.Uint64(header[1:]), consumed: binary.BigEndian.Uint64(header[9:]), payload: payload}, nil
}
