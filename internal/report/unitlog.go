package report

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"nyl/internal/unit"
)

// unitLogs writes each unit's transcript of one run to a private file. With no folder it does nothing.
type unitLogs struct {
	folder string
	files  map[unit.Name]*unitLog
	// begun holds the units whose file is of this run: a second job adds to it.
	begun map[unit.Name]bool
}

type unitLog struct {
	*bufio.Writer
	file *os.File
}

func newUnitLogs(dir string, environment unit.EnvironmentName) unitLogs {
	if dir == "" {
		return unitLogs{}
	}
	return unitLogs{folder: filepath.Join(dir, string(environment)), files: map[unit.Name]*unitLog{}, begun: map[unit.Name]bool{}}
}

func (l unitLogs) open(name unit.Name) error {
	if l.folder == "" {
		return nil
	}
	if err := os.MkdirAll(l.folder, 0o700); err != nil {
		return err
	}
	path := filepath.Join(l.folder, string(name)+".log")
	// An old file may be a link, or open to others, so it is replaced rather than emptied.
	if !l.begun[name] {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.files[name], l.begun[name] = &unitLog{bufio.NewWriter(file), file}, true
	return nil
}

// write leaves an error for close to tell.
func (l unitLogs) write(name unit.Name, line string) {
	if log := l.files[name]; log != nil {
		_, _ = log.WriteString(line + "\n")
	}
}

// flush lets a reader follow the files while their units run.
func (l unitLogs) flush() {
	for _, log := range l.files {
		_ = log.Flush()
	}
}

func (l unitLogs) close(name unit.Name) error {
	log := l.files[name]
	if log == nil {
		return nil
	}
	delete(l.files, name)
	return errors.Join(log.Flush(), log.file.Close())
}
