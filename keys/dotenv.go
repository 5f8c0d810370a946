package keys

import (
	"io"

	"boxenv/internal/base/dotenv"
)

// ParseDotenv reads a .env file. It returns the values, and the names that have none.
// It refuses a line that tools read in different ways, and its errors never quote a value.
func ParseDotenv(r io.Reader) (values map[string]string, empty []string, err error) {
	return dotenv.Parse(r)
}

// Dotenv is a .env file, sorted for an import.
type Dotenv struct {
	// Values has each variable that can be stored as a key.
	Values map[string]string
	// Empty lists the names that have no value.
	Empty []string
	// Plain lists the names that were left out because their values are no secrets.
	Plain []string
	// Unreadable has an error for each line that is unclear or cannot be a key. No value rests on such a line.
	Unreadable []error
}

// ReadDotenv is like ParseDotenv, but goes on after a line that it cannot read.
// Unless all is set, it leaves out the variables whose values are no secrets.
func ReadDotenv(r io.Reader, all bool) (Dotenv, error) {
	file, err := dotenv.Read(r, all)

	return Dotenv(file), err
}
