package envrc_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"boxenv/envrc"
)

func ExampleAdd() {
	const original = "export PORT=3000\n"
	enrolled, err := envrc.Add(original)
	if err != nil {
		panic(err)
	}
	fmt.Println(strings.HasSuffix(enrolled, "# <<< boxenv <<<\n"))

	restored, err := envrc.Remove(enrolled)
	if err != nil {
		panic(err)
	}
	fmt.Print(restored)
	// Output:
	// true
	// export PORT=3000
}

func ExampleReads() {
	root, err := os.MkdirTemp("", "project")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(root)
	script := "dotenv\nsource_env_if_exists .envrc.local\nPATH_add bin\n"
	if err := os.WriteFile(filepath.Join(root, envrc.FileName), []byte(script), 0o600); err != nil {
		panic(err)
	}

	inputs := envrc.Reads(root, "")
	for _, file := range inputs.Files {
		fmt.Println("loads", filepath.Base(file))
	}
	for _, dir := range inputs.Path {
		fmt.Println("puts on PATH", filepath.Base(dir))
	}
	// Output:
	// loads .direnv
	// loads .env
	// loads .envrc.local
	// puts on PATH bin
}
