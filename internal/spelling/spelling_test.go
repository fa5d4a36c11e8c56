package spelling

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	candidates := []string{"local", "docker", "from-branch", "ls"}
	for word, nearest := range map[string]string{
		"locl":                    "local",
		"dokcer":                  "docker",
		"From_Branch":             "from-branch",
		"hello":                   "",
		"x":                       "",
		"":                        "",
		strings.Repeat("ls", 100): "",
	} {
		if got := Nearest(word, candidates); got != nearest {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, nearest)
		}
	}
}
