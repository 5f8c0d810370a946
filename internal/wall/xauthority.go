package wall

import "encoding/binary"

// These are families of addresses in an X authority file.
const (
	familyLocal = 256
	familyAny   = 0xffff
)

// wordSize is the size of a family, and of the length before each field.
const wordSize = 2

// xEntry is an entry of an X authority file.
type xEntry struct {
	family                           uint16
	address, display, method, cookie []byte
}

// cookiesOf returns the entries of an X authority file that are for the local display with a number. It rewrites them
// to be valid for any host and display, since a box has another name and may have another number.
func cookiesOf(file []byte, display string) []byte {
	var kept []byte
	for {
		entry, rest, ok := cutEntry(file)
		if !ok {
			return kept
		}
		file = rest

		isLocal := entry.family == familyLocal || entry.family == familyAny
		isForDisplay := string(entry.display) == display || len(entry.display) == 0
		if isLocal && isForDisplay {
			kept = appendEntry(kept, xEntry{family: familyAny, method: entry.method, cookie: entry.cookie})
		}
	}
}

// cutEntry returns the first entry of data, and what follows it. It reports false if there is no whole entry.
func cutEntry(data []byte) (xEntry, []byte, bool) {
	if len(data) < wordSize {
		return xEntry{}, nil, false
	}
	entry := xEntry{family: binary.BigEndian.Uint16(data)}
	data = data[wordSize:]

	for _, field := range []*[]byte{&entry.address, &entry.display, &entry.method, &entry.cookie} {
		if len(data) < wordSize {
			return xEntry{}, nil, false
		}
		end := wordSize + int(binary.BigEndian.Uint16(data))
		if len(data) < end {
			return xEntry{}, nil, false
		}
		*field = data[wordSize:end]
		data = data[end:]
	}
	return entry, data, true
}

func appendEntry(data []byte, entry xEntry) []byte {
	data = binary.BigEndian.AppendUint16(data, entry.family)
	for _, field := range [][]byte{entry.address, entry.display, entry.method, entry.cookie} {
		data = binary.BigEndian.AppendUint16(data, uint16(len(field)))
		data = append(data, field...)
	}
	return data
}
