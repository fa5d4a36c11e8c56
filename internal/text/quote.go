package text

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// plainWord leaves out a leading "=", which zsh expands.
	plainWord  = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*\+?=`)
	keywords   = strings.Fields("case coproc do done elif else esac fi for function if in select then time until while")
)

// Quote joins args into a command line that a POSIX shell splits into exactly those words. It quotes only where needed.
// Every byte is kept, so a line made of untrusted words still needs Line before it is shown.
func Quote(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if !plainWord.MatchString(arg) || i == 0 && specialAsCommand(arg) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func specialAsCommand(word string) bool {
	return assignment.MatchString(word) || slices.Contains(keywords, word)
}
