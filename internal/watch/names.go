package watch

// distinctNames maps each path to the shortest of its endings that no other path has, or else to itself.
// A path may be given more than once.
func distinctNames(paths []string) map[string]string {
	names := map[string]string{}
	for _, path := range paths {
		names[path] = path
	}

	pathsWith := map[string]int{}
	for path := range names {
		for _, ending := range endings(path) {
			pathsWith[ending]++
		}
	}

	for path := range names {
		for _, ending := range endings(path) {
			if pathsWith[ending] == 1 {
				names[path] = ending
				break
			}
		}
	}
	return names
}

// endings returns what follows each slash of a path, shortest first.
func endings(path string) []string {
	var all []string
	for i := len(path) - 1; i >= 0; i-- {
		if path[i] == '/' {
			all = append(all, path[i+1:])
		}
	}
	return all
}
