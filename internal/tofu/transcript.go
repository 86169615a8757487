package tofu

import (
	"bytes"
	"io"
	"strings"

	"nyl/internal/lazy"
)

var (
	// progressLine captures an address, what is happening to it, and the bracketed details.
	progressLine = lazy.Regexp(`^([\w-]+\.[^ \[]*(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\][^ \[]*)*)( \(deposed object \w+\))?: ` +
		`([A-Z][a-z]+(?: [a-z]+)*(?:\.\.\.| after \S+| complete))(?: \[(.*))?$`)
	announcement = lazy.Regexp(`^[\w-]+\.\S.*: Provisioning with '[\w-]+'\.\.\.$| state lock\. This may take a few moments\.\.\.$`)
	elapsed      = lazy.Regexp(`\w+ elapsed\]$`)
	stepEnd      = lazy.Regexp(`^(?:Creation|Modifications|Destruction) complete`)
	applyEnd     = lazy.Regexp(`^(?:Apply|Destroy) complete! `)
)

// transcript sorts the readable output of plan and apply. Lines of progress
// stream, less the resources' ids, which may turn out to be sensitive. The rest
// is held until the plan or the state has said what to mask, but for apply's
// Outputs block, which is dropped.
type transcript struct {
	log io.Writer
	// stepDone, if set, hears of each create, update and destroy that ends.
	stepDone func(address string)
	// provisioners, if set, takes their lines.
	provisioners *provisioners

	creates createProgress
	partial []byte
	held    strings.Builder
	// inID is set within an id of several lines.
	inID bool
	// finished says that the tool has announced the end of a successful apply.
	finished bool
	dropping bool
}

func (t *transcript) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		t.partial = append(t.partial, piece...)
		if line, whole := bytes.CutSuffix(t.partial, []byte("\n")); whole {
			t.sort(string(line))
			t.partial = t.partial[:0]
		}
	}
	return len(data), nil
}

// rest returns the text that was held.
func (t *transcript) rest() string {
	if len(t.partial) > 0 {
		t.sort(string(t.partial))
		t.partial = nil
	}
	return strings.Trim(t.held.String(), "\n")
}

func (t *transcript) sort(line string) {
	t.creates.note(line)
	if t.dropping {
		return
	}
	// A diff can be long, and its lines are indented.
	if !strings.HasPrefix(line, " ") && t.stream(line) {
		return
	}
	switch {
	case t.inID:
		t.inID = !strings.HasSuffix(line, "]")
	case line == "Outputs:":
		t.dropping = true
	default:
		t.finished = t.finished || applyEnd().MatchString(line)
		t.held.WriteString(line + "\n")
	}
}

// stream logs a line of progress, and reports whether it was one.
func (t *transcript) stream(line string) bool {
	switch parts := progressLine().FindStringSubmatch(line); {
	case parts != nil:
		address, event, details := parts[1], parts[3], parts[4]
		line = address + parts[2] + ": " + event
		if time := elapsed().FindString(details); time != "" {
			line += " [" + time
		}
		t.inID = details != "" && !strings.HasSuffix(details, "]")
		if t.stepDone != nil && stepEnd().MatchString(event) {
			t.stepDone(address)
		}
	case t.provisioners != nil && t.provisioners.take(line):
		return true
	case !announcement().MatchString(line):
		return false
	}
	_, _ = io.WriteString(t.log, line+"\n")
	return true
}

// planTrailer tells the user to apply a file that they will never see.
var planTrailer = lazy.Regexp(`(?:\n*─+)?\n+Saved the plan to:\s+.*\n+To perform exactly these actions, run[^"]*".*"`)
