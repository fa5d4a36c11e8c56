package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"agentbox/app"
	"agentbox/internal/text"
)

// console holds the streams and prints to them. It also carries the App, which runE opens just before a command runs.
type console struct {
	in, out, err *os.File
	app          *app.App
	upload       uploadMeter
	// steps is nil without --verbose.
	steps *stepLog
	// asJSON is the flag --json of the command that runs.
	asJSON bool
	// started is set once cobra has accepted the command line. An error before that is a usage error.
	started bool
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// interactive reports whether there is a person to ask, or to show a screen to.
func (con *console) interactive() bool { return isTerminal(con.in) && isTerminal(con.out) }

// say writes a line to standard error, with control characters escaped.
func (con *console) say(format string, args ...any) {
	fmt.Fprintln(con.err, text.Block(fmt.Sprintf(format, args...)))
}

// sayDone says that an operation succeeded, unless it returned an error. It returns that error.
func (con *console) sayDone(err error, format string, args ...any) error {
	if err == nil {
		con.say(format, args...)
	}
	return err
}

// sayResult is sayDone for an operation that words its own result.
func (con *console) sayResult(result app.Result, err error) error {
	return con.sayDone(err, "%s", result)
}

func (con *console) sayEach(notices []string) {
	for _, notice := range notices {
		con.say("%s", notice)
	}
}

// print writes a line to standard output, with control characters escaped.
func (con *console) print(format string, args ...any) {
	fmt.Fprintln(con.out, text.Block(fmt.Sprintf(format, args...)))
}

func (con *console) printJSON(value any) error {
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return con.writeJSON(encoded)
}

// printLineOrJSON prints a line, or with --json the value that it describes.
func (con *console) printLineOrJSON(value any, line string) error {
	if con.asJSON {
		return con.printJSON(value)
	}
	con.print("%s", line)
	return nil
}

// printTableOrJSON prints rows, or with --json the value that they describe.
func (con *console) printTableOrJSON(value any, rows [][]string) error {
	if con.asJSON {
		return con.printJSON(value)
	}
	return con.printTable(rows)
}

// writeJSON writes a line of encoded JSON. For a terminal, it also escapes the control characters that JSON allows in a string.
func (con *console) writeJSON(encoded []byte) error {
	if isTerminal(con.out) {
		encoded = []byte(text.JSON(string(encoded)))
	}
	_, err := con.out.Write(append(encoded, '\n'))
	return err
}

func (con *console) printTable(rows [][]string) error {
	out := bufio.NewWriter(con.out) // Without a buffer, each cell would be a system call.
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.Line(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return errors.Join(table.Flush(), out.Flush())
}

// orEmpty makes a nil slice print as [] in JSON, and not as null.
func orEmpty[T any](items []T) []T { return append([]T{}, items...) }
