package watch

// distinctNames gives each path as much of its end as tells it from the others.
func distinctNames(paths []string) map[string]string {
	names, endings := map[string]string{}, map[string]int{}
	for _, path := range paths {
		for i := len(path) - 1; i >= 0 && names[path] == ""; i-- {
			if path[i] == '/' {
				endings[path[i+1:]]++
			}
		}
		names[path] = path
	}
	for path := range names {
		for i := len(path) - 1; i >= 0; i-- {
			if path[i] == '/' && endings[path[i+1:]] == 1 {
				names[path] = path[i+1:]
				break
			}
		}
	}
	return names
}
