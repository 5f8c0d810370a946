package store

// These are the old names, until their last callers have gone.

// Partial is TempName.
const Partial = TempName

// Unplaced is TempPrefix.
const Unplaced = TempPrefix

// The old names of functions.
var (
	Peek   = ReadHead
	Unlock = RestoreAccess
	Aside  = AsideName
)

// LoadPacked is LoadExisting.
func LoadPacked[T any](path string, version int) (T, error) { return LoadExisting[T](path, version) }

// WritePacked is Save.
func WritePacked[T any](path string, version int, value T) error { return Save(path, version, value) }

// SavePacked is SaveUnsynced.
func SavePacked[T any](path string, version int, value T) error {
	return SaveUnsynced(path, version, value)
}

// Pack is EncodeGob.
func Pack[T any](version int, value T) ([]byte, error) { return EncodeGob(version, value) }

// Encode is EncodeJSON.
func Encode[T any](version int, value T) ([]byte, error) { return EncodeJSON(version, value) }

// Decode is DecodeJSON.
func Decode[T any](version int, data []byte) (T, error) { return DecodeJSON[T](version, data) }
