package agent

import "slices"

// promptMark stands for the prompt in a user's headless command.
const promptMark = "{prompt}"

// Custom is an agent that a user has defined. It calls its model itself, with the variables that it is passed.
// Given a prompt, it runs the headless command, where the prompt takes the place of {prompt} or else comes last.
func Custom(name string, interactive, headless, pass []string) Agent {
	return Agent{Name: name, Title: name, PassEnv: pass, Command: func(launch Launch) []string {
		if launch.Prompt == "" {
			return slices.Concat(interactive, launch.Args)
		}
		command := slices.Clone(headless)
		if len(command) == 0 {
			command = slices.Clone(interactive)
		}
		if i := slices.Index(command, promptMark); i >= 0 {
			command[i] = launch.Prompt
		} else {
			command = append(command, launch.Prompt)
		}
		return append(command, launch.Args...)
	}}
}
