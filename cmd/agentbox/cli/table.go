package cli

// table says how a list prints for a person. With --json, the items print as they are.
type table[T any] struct {
	// header may be nil.
	header []string
	row    func(T) []string
	// ifEmpty, if it is set, goes to standard error in place of a table with no rows.
	ifEmpty string
}

func (t table[T]) print(con *console, items []T) error {
	if con.asJSON {
		return con.printJSON(orEmpty(items))
	}
	if len(items) == 0 && t.ifEmpty != "" {
		con.say("%s", t.ifEmpty)
		return nil
	}
	var rows [][]string
	if t.header != nil {
		rows = append(rows, t.header)
	}
	for _, item := range items {
		rows = append(rows, t.row(item))
	}
	return con.printTable(rows)
}

// withProject adds the project's column to a row of a list that covers all projects.
func withProject(global bool, project string, row ...string) []string {
	if global {
		return append(row, project)
	}
	return row
}
