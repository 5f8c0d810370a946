package registry

import (
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// editor is given each setting of a file. It returns the value that the setting is to have, and whether it is to stay.
// A line that is no setting comes as a value with an empty key.
type editor func(key, value string) (edited string, keep bool)

// format reads a file, and writes it again from its edited settings alone. No comment survives, since old tokens lie in
// those. Its errors quote nothing of the file.
type format func(content string, edit editor) (string, error)

// formats has them by the names that File.Format uses.
var formats = map[string]format{
	"npmrc":  lineFormat{split: splitNpmrc, join: joinNpmrc}.rewrite,
	"yarnrc": lineFormat{split: splitYarnrc, join: joinYarnrc}.rewrite,
	"goenv":  lineFormat{split: splitGoEnv, join: joinGoEnv}.rewrite,
	"ini":    lineFormat{split: splitINI, join: joinINI, continues: true}.rewrite,
	"netrc":  rewriteNetrc,
	"toml":   treeFormat{name: "TOML", decode: toml.Unmarshal, encode: toml.Marshal}.rewrite,
	"yaml":   treeFormat{name: "YAML", decode: yaml.Unmarshal, encode: yaml.Marshal}.rewrite,
	"xml":    rewriteXML,
}
