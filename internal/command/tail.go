package command

// tail keeps the end of a program's output, where it says why it failed.
type tail struct{ text []byte }

func (t *tail) Write(data []byte) (int, error) {
	const kept = 4 << 10
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-kept):]
	return len(data), nil
}
