package raftstore

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/bobbin-cluster/bobbin/core/record"
)

// An entry of the log is a checksum of the rest, the number of the term whose engine made it, and the batch.
// Raft's log has no checksums, and the database would give a spoilt batch good ones.
const (
	checksumSize    = 4
	entryHeaderSize = checksumSize + 8
)

func encodeEntry(term uint64, batch *record.Batch) ([]byte, error) {
	entry, err := batch.MarshalMsg(binary.BigEndian.AppendUint64(make([]byte, checksumSize), term))
	if err == nil {
		binary.BigEndian.PutUint32(entry, crc32.ChecksumIEEE(entry[checksumSize:]))
	}
	return entry, err
}

func decodeEntry(entry []byte) (term uint64, batch *record.Batch, err error) {
	if len(entry) < entryHeaderSize || binary.BigEndian.Uint32(entry) != crc32.ChecksumIEEE(entry[checksumSize:]) {
		return 0, nil, errors.New("it fails its checksum")
	}
	batch = new(record.Batch)
	_, err = batch.UnmarshalMsg(entry[entryHeaderSize:])
	return binary.BigEndian.Uint64(entry[checksumSize:]), batch, err
}
