package tofu

import (
	"fmt"
	"io"

	"nyl/internal/lazy"
	"nyl/internal/secret"
)

// provisionerLine captures the tool's label, and what the provisioner printed.
var provisionerLine = lazy.Regexp(`^([\w-]+\.\S.*? \((?:local-exec|remote-exec|file)\):)(.*)$`)

// provisioners logs what provisioners print. The tools cut a line wherever its
// writer pauses, and label each piece, so each one's text is masked as a stream
// of its own, without the labels.
type provisioners struct {
	log    io.Writer
	masker *secret.Masker
	// waiting holds the lines back until release.
	waiting bool

	held    []string
	streams map[string]io.Writer
}

// take reports whether the line is a provisioner's.
func (p *provisioners) take(line string) bool {
	parts := provisionerLine().FindStringSubmatch(line)
	switch {
	case parts == nil:
		return false
	case !p.waiting:
		_, _ = fmt.Fprintln(p.stream(parts[1]), parts[2])
		return true
	case p.held == nil:
		_, _ = fmt.Fprintln(p.log, "(this apply makes new sensitive values, so the provisioners' output follows when it ends)")
	}
	p.held = append(p.held, line)
	return true
}

func (p *provisioners) stream(label string) io.Writer {
	if p.streams == nil {
		p.streams = map[string]io.Writer{}
	}
	if p.streams[label] == nil {
		p.streams[label] = p.masker.Lines(func(text string) { _, _ = fmt.Fprintln(p.log, label+text) })
	}
	return p.streams[label]
}

// release logs the lines that were held, once the masker knows the new values.
func (p *provisioners) release() {
	p.waiting = false
	for _, line := range p.held {
		p.take(line)
	}
}

// withhold gives the held lines up.
func (p *provisioners) withhold() {
	if p.held != nil {
		_, _ = fmt.Fprintln(p.log, "(the provisioners' output is withheld: no new state says what to mask in it)")
	}
}
