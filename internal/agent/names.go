package agent

// Names lists the built-in agents, in the order of All.
func Names() (names []string) {
	for _, a := range All {
		names = append(names, a.Name)
	}
	return names
}
