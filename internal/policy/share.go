package policy

// Share is one thing of the host's that a word in `share` puts into a box.
type Share struct {
	Cost    string `toml:"cost"`    // what a box can then do
	Missing string `toml:"missing"` // the error if the host has no device, and nothing of a bind that proves

	Binds   []Bind            `toml:"binds"`
	Devices []string          `toml:"devices"`
	Read    []string          `toml:"read"` // even among the credential files
	Env     []string          `toml:"env"`
	Set     map[string]string `toml:"set"`
	PortVar string            `toml:"port_var"` // names a port of the host's to bring in
}

// Bind puts a socket or a file at another path. A path with an unset variable is passed over.
type Bind struct {
	From    []string `toml:"from"` // the first that exists
	To      string   `toml:"to"`
	Var     string   `toml:"var"` // is set to Value, or else to To
	Value   string   `toml:"value"`
	Proves  bool     `toml:"proves"`
	Cookies bool     `toml:"cookies"` // it is an X authority file, whose entries name the host
}
