package wall

import (
	"encoding/binary"
	"os"

	"boxenv/internal/plan"
)

// Content returns what a file of a plan holds.
func Content(m plan.Mount) ([]byte, error) {
	if m.Kind != plan.File || m.Source == "" {
		return m.Data, nil
	}
	start, err := os.ReadFile(m.Source)
	if m.Cookies != "" {
		return cookiesOf(start, m.Cookies[1:]), err
	}
	return append(start, m.Data...), err
}

// cookiesOf returns the entries of an X authority file for one local display, rewritten
// to hold for any host and number, since a box has others.
func cookiesOf(file []byte, display string) []byte {
	const local, wild = 256, 0xffff
	var kept []byte
	for len(file) >= 2 {
		// An entry is a family, then address, display, method and cookie, each after its length.
		family := binary.BigEndian.Uint16(file)
		file = file[2:]
		var fields [4][]byte
		for i := range fields {
			if len(file) < 2 || len(file) < 2+int(binary.BigEndian.Uint16(file)) {
				return kept
			}
			size := 2 + int(binary.BigEndian.Uint16(file))
			fields[i], file = file[:size], file[size:]
		}
		if number := string(fields[1][2:]); (family == local || family == wild) && (number == display || number == "") {
			kept = append(append(append(kept, 0xff, 0xff, 0, 0, 0, 0), fields[2]...), fields[3]...)
		}
	}
	return kept
}
