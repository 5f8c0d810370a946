package keys_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"boxenv/keys"
)

// This example stores the secrets of a .env file for one project, and reads them back.
func Example() {
	dir, err := os.MkdirTemp("", "keys-example-")
	if err != nil {
		log.Print(err)
		return
	}
	defer os.RemoveAll(dir)

	// Without Prefer, the keys would go into the keyring where there is one.
	vault := keys.Vault{Dir: dir, Project: "shop", Prefer: keys.File}

	values, _, err := keys.ParseDotenv(strings.NewReader("API_TOKEN='made-up' # for the tests\n"))
	if err != nil {
		log.Print(err)
		return
	}
	if err := vault.Set(values); err != nil {
		log.Print(err)
		return
	}

	loaded, err := vault.Load()
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(loaded)

	// A name that controls how programs run is refused.
	fmt.Println(vault.Set(map[string]string{"LD_PRELOAD": "made-up.so"}))

	// Output:
	// map[API_TOKEN:made-up]
	// LD_PRELOAD cannot be a key, because it controls how programs in the box run
}
