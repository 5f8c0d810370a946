package policy

// Agent says how one coding agent is carried into a box. Relative paths start at Dir.
type Agent struct {
	Name string `toml:"-"` // its command

	Dir    string `toml:"dir"`     // its folder, on the host and in the box
	DirVar string `toml:"dir_var"` // the variable that moves it on the host

	System []string `toml:"system"` // its installs and admin policy: read-only in every mode
	Copy   []string `toml:"copy"`   // files copied in when the host's have changed
	Read   []string `toml:"read"`   // folders bound read-only

	Env   []string          `toml:"env"`
	Set   map[string]string `toml:"set"`
	Quick []string          `toml:"quick"` // arguments with which it prints something and exits

	Hosts      []string `toml:"hosts"`        // its provider, which an allowlist includes while it is the command
	BaseURLVar string   `toml:"base_url_var"` // the variable that names another provider

	// With one of these keys, the project gets no login from the host.
	BilledKeys []string `toml:"billed_keys"` // pay by use; the first one present is used
	OtherKeys  []string `toml:"other_keys"`
	KeyVar     string   `toml:"key_var"` // also gets the billed key

	// With home = "shared" its config is the host's, so settings go on its command line.
	SharedArgs    []string `toml:"shared_args"`
	SharedKeyArgs []string `toml:"shared_key_args"` // when there is a billed key and no login file to hold it

	Login     Login      `toml:"login"`
	Documents []Document `toml:"documents"`
	Sessions  Sessions   `toml:"sessions"`
}

// Sessions says how an agent files its sessions by the folder in which they ran, so that they can follow a rename.
type Sessions struct {
	Folders string `toml:"folders"` // holds a folder for each path, named with a dash for all but letters and digits

	Logs   string `toml:"logs"`   // or else a pattern for files of JSON lines
	Type   string `toml:"type"`   // of those lines, the last with this "type" counts
	Path   string `toml:"path"`   // its field that names the folder
	Number string `toml:"number"` // the field that counts the lines
}

// Login is an agent's JSON login file. Fields are dotted paths.
type Login struct {
	File     string   `toml:"file"`
	Copy     []string `toml:"copy"`      // what goes from the host to the box
	Tokens   []string `toml:"tokens"`    // what also comes back; a login is valid when none is empty
	Newest   string   `toml:"newest"`    // a number or a time that grows with each refresh
	Account  string   `toml:"account"`   // must match for tokens to come back
	KeyField string   `toml:"key_field"` // holds the billed key, in a file that exists only in memory
}

// Table is a JSON object or a TOML table in an agent's own file, whose shape is the agent's business.
type Table = map[string]any

// Document is a JSON or TOML settings file. The host's changes are merged into
// the box's copy, without the entries of other projects.
type Document struct {
	File       string   `toml:"file"`
	BesideDir  bool     `toml:"beside_dir"` // it is in the home folder, unless DirVar is set
	Only       []string `toml:"only"`       // if set, no other text, list or table is taken
	Login      []string `toml:"login"`      // taken only along with the host's login
	Set        Table    `toml:"set"`
	Project    Table    `toml:"project"` // set in this project's entry under "projects"
	ApproveKey struct {
		Name string   `toml:"name"`
		At   []string `toml:"at"`
		Tail int      `toml:"tail"`
	} `toml:"approve_key"` // the list in which the agent notes the last characters of keys it may use
}
