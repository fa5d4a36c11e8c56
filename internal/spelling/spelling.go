// Package spelling finds the word that a mistyped one stands for. It ignores case, hyphens and underscores.
package spelling

import "strings"

// maxLength is the length of the longest word that is compared.
const maxLength = 100

var separators = strings.NewReplacer("_", "", "-", "")

func fold(word string) []rune { return []rune(separators.Replace(strings.ToLower(word))) }

// Nearest returns the candidate that word most likely stands for, or "". It allows a longer word more mistakes, up to three.
func Nearest(word string, candidates []string) string {
	return Within(min(len(fold(word))/4+1, 3), word, candidates)
}

// Within returns the first of the nearest candidates that are at most so many mistakes from word, or "".
func Within(mistakes int, word string, candidates []string) string {
	typed := fold(word)
	if len(typed) > maxLength {
		return ""
	}
	best := ""
	least := mistakes + 1
	for _, candidate := range candidates {
		if d := distance(typed, fold(candidate)); d < least && d < len(typed) {
			best = candidate
			least = d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		// Rotate the three rows, so that the oldest is reused.
		older, old = old, older
		old, row = row, old
		row[0] = i + 1
		for j := range b {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
