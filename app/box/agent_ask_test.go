package box

import (
	"strings"
	"testing"

	"agentbox/e2e/rig/want"
	"agentbox/internal/agent"
)

func TestAnAnswerFollowsAnEventThatIsTooLong(t *testing.T) {
	run := Run{Agent: agent.Agent{
		Narrate: func(event []byte) string { return string(event) },
		Answer:  func(event []byte) string { return string(event) },
	}}
	var reported []string
	answer, _ := readOutput(run, strings.NewReader("first\n"+strings.Repeat("x", maxEvent+1)+"\nlast"), func(line string) { reported = append(reported, line) })
	want.Equal(t, answer, "last")
	want.Equal(t, reported, []string{"first", "last"})
}

func TestAllTextIsReportedAndItsEndIsTheAnswer(t *testing.T) {
	const size = 3 * maxAnswer
	reported := 0
	answer, _ := readOutput(Run{}, strings.NewReader(strings.Repeat("x", size)+"\nDONE"), func(line string) { reported += len(line) })
	want.Equal(t, reported, size+len("DONE"))
	want.Equal(t, len(answer), maxAnswer)
	want.Equal(t, strings.HasSuffix(answer, "x\nDONE"), true)
}
