package plan

// Server is a process of the host's that has a folder's data open, by a pid file that means nothing in a box.
type Server struct{ Dir, PidFile string }

// protectServers keeps a box from starting a second server on live data. It runs after every write grant.
func (b *builder) protectServers() {
	for _, server := range b.Servers {
		if around := enclosing(b.mounts, server.Dir); around.Kind != HostWritable || !around.showsHost() {
			continue
		}
		b.protect(server.Dir, "a server that runs on the host")
		state := "read-only"
		if enclosing(b.mounts, server.Dir).Kind == HostWritable { // It is the root of a work tree.
			state = "not safe from a second server"
		}
		b.gap(Gap{
			Fact:   b.Project.Relative(server.Dir) + " is " + state + ", because its " + server.PidFile + " names a server that runs on the host",
			Fix:    "connect to that server, or stop it on the host before you start the box",
			Repeat: true,
		})
	}
}
