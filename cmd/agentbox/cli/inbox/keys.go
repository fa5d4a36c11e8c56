package inbox

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"agentbox/app/queue"
)

func (m *model) press(key tea.KeyPressMsg) tea.Cmd {
	if m.asking != nothing {
		return m.answer(key)
	}
	switch key.String() {
	case "q", "ctrl+c":
		return m.quit()
	case "down", "j":
		m.selectAt(m.place() + 1)
	case "up", "k":
		m.selectAt(m.place() - 1)
	case "pgdown", "space":
		m.scroll += m.height / 2
	case "pgup", "b":
		m.scroll = max(0, m.scroll-m.height/2)
	}
	if r, ok := m.row(); ok && !m.busy[r.ID] && m.armed {
		return m.act(key.String(), r)
	}
	return nil
}

// quit lets what is under way finish.
func (m *model) quit() tea.Cmd {
	m.quitting = len(m.busy) > 0
	if m.quitting {
		m.Notice = "Finishing what is under way…"
		return nil
	}
	return tea.Quit
}

func (m *model) act(key string, r queue.Report) tea.Cmd {
	switch key {
	case "a", "enter":
		m.attach = &r.Box
		return m.quit()
	case "r":
		m.asking = whatReply
		m.about = r
		m.reply.Prompt = "Reply to " + r.Name + ": "
		m.reply.Reset()
		return m.reply.Focus()
	case "x":
		m.asking = whetherDestroy
		m.about = r
	case "m":
		state := m.state
		return m.start(r, "Merging", func() (string, error) { return m.Fleet.Merge(m.ctx, r, state) })
	case "y":
		return m.start(r, "Approving", func() (string, error) { return "Approved " + r.Name + ".", m.Fleet.Approve(m.ctx, r) })
	case "n":
		return m.start(r, "Denying", func() (string, error) { return "Denied " + r.Name + ".", m.Fleet.Deny(m.ctx, r) })
	case "e":
		return m.start(r, "Dismissing", func() (string, error) { return "Dismissed " + r.Name + ".", m.Fleet.Dismiss(m.ctx, r.ID) })
	case "1", "2", "3", "4":
		priority := queue.Priorities[key[0]-'1']
		return m.start(r, "Moving", func() (string, error) {
			return fmt.Sprintf("The priority of %s is %s.", r.Name, priority), m.Fleet.SetPriority(m.ctx, r.ID, priority)
		})
	}
	return nil
}

func (m *model) answer(key tea.KeyPressMsg) (cmd tea.Cmd) {
	asked := m.asking
	r := m.about
	pressed := key.String()
	if asked == whatReply && pressed != "enter" && pressed != "esc" && pressed != "ctrl+c" {
		m.reply, cmd = m.reply.Update(key)
		return cmd
	}
	m.asking = nothing
	m.Notice = ""
	m.reply.Blur()
	switch said, conflict := strings.TrimSpace(m.reply.Value()), m.conflict; {
	case asked == whatReply && pressed == "enter" && said != "":
		return m.start(r, "Replying to", func() (string, error) { return "Replied to " + r.Name + ".", m.Fleet.Send(m.ctx, r.Box, said) })
	case asked == whetherSendBack && pressed == "y":
		return m.start(r, "Sending back to", func() (string, error) {
			return "Sent back to " + r.Name + ".", m.Fleet.SendBack(m.ctx, r, conflict)
		})
	case asked == whetherDestroy && pressed == "y":
		return m.start(r, "Destroying", func() (string, error) {
			remains, err := m.Fleet.Destroy(m.ctx, r.Box, false)
			return "Destroyed " + r.Name + ". " + remains.Where(), err
		})
	}
	return nil
}

// start runs an action while the screen goes on.
func (m *model) start(r queue.Report, doing string, action func() (said string, err error)) tea.Cmd {
	m.busy[r.ID] = true
	m.Notice = doing + " " + r.Name + "…"
	return func() tea.Msg {
		said, err := action()
		return acted{row: r, said: said, err: err}
	}
}
