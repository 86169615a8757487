package tofu

import "nyl/internal/driver"

// HandCommands implements driver.HandTool.
func (kind) HandCommands() driver.HandCommands {
	return driver.HandCommands{
		PushState:   []string{"state", "push"},
		MoveState:   []string{"init", "-migrate-state", "-force-copy"},
		MoveNote:    "with named workspaces, exec state pull and then state push in place of init, which would copy all of them or none",
		ShowOutputs: []string{"output"},
	}
}
