package store

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrDamaged reports stored data that cannot be decoded.
// It stands in for the decoder's own error, which might quote a secret.
var ErrDamaged = errors.New("it is damaged")

// envelope is the outer form of a value in JSON.
type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// EncodeJSON returns the content of a JSON record, for one that is not kept by Save, such as a keyring item.
func EncodeJSON[T any](version int, value T) ([]byte, error) {
	return json.Marshal(envelope[T]{Version: version, Data: value})
}

// DecodeJSON undoes EncodeJSON. Its errors never quote data, which may be secret.
func DecodeJSON[T any](version int, data []byte) (T, error) {
	var stored envelope[T]
	err := json.Unmarshal(data, &stored)
	return stored.Data, checkDecoded(stored.Version, version, err)
}

// EncodeGob returns the content of a gob record, for one that is not kept by Save, such as one that is named by its
// hash. The stream has the version first, and then the value.
func EncodeGob[T any](version int, value T) ([]byte, error) {
	var data bytes.Buffer
	encoder := gob.NewEncoder(&data)
	if err := encoder.Encode(version); err != nil {
		return nil, err
	}
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

func decodeGob[T any](version int, data []byte) (T, error) {
	var value T
	var storedVersion int
	decoder := gob.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&storedVersion); err != nil {
		return value, ErrDamaged
	}
	err := decoder.Decode(&value)
	return value, checkDecoded(storedVersion, version, err)
}

// checkDecoded says what is wrong with a value that has been decoded. A newer version comes first and never counts
// as damage, even if it did not decode, because callers may delete what is damaged.
func checkDecoded(storedVersion, knownVersion int, decodeErr error) error {
	if storedVersion > knownVersion {
		return fmt.Errorf("it has format %d, from a newer boxenv; upgrade this one", storedVersion)
	}
	if decodeErr != nil || storedVersion != knownVersion {
		return ErrDamaged
	}
	return nil
}
