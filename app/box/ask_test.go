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
	var said []string
	answer, _ := listen(run, strings.NewReader("first\n"+strings.Repeat("x", maxEvent+1)+"\nlast"), func(line string) { said = append(said, line) })
	want.Equal(t, answer, "last")
	want.Equal(t, said, []string{"first", "last"})
}

func TestTextIsToldWholeAndItsEndIsTheAnswer(t *testing.T) {
	const size = 3 * maxAnswer
	told := 0
	answer, _ := listen(Run{}, strings.NewReader(strings.Repeat("x", size)+"\nDONE"), func(line string) { told += len(line) })
	want.Equal(t, told, size+len("DONE"))
	want.Equal(t, len(answer), maxAnswer)
	want.Equal(t, strings.HasSuffix(answer, "x\nDONE"), true)
}
