package view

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
	files  map[unit.ID]*unitLog
	// begun holds the units whose file is of this run: a second job adds to it.
	begun map[unit.ID]bool
}

type unitLog struct {
	*bufio.Writer
	file *os.File
}

func newUnitLogs(dir string) unitLogs {
	if dir == "" {
		return unitLogs{}
	}
	return unitLogs{folder: dir, files: map[unit.ID]*unitLog{}, begun: map[unit.ID]bool{}}
}

func (l unitLogs) open(id unit.ID) error {
	if l.folder == "" {
		return nil
	}
	folder := filepath.Join(l.folder, string(id.Environment))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	path := filepath.Join(folder, string(id.Unit)+".log")
	// An old file may be a link, or open to others, so it is replaced rather than emptied.
	if !l.begun[id] {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.files[id], l.begun[id] = &unitLog{bufio.NewWriter(file), file}, true
	return nil
}

// write leaves an error for close to tell.
func (l unitLogs) write(id unit.ID, line string) {
	if log := l.files[id]; log != nil {
		_, _ = log.WriteString(line + "\n")
	}
}

// flush lets a reader follow the files while their units run.
func (l unitLogs) flush() {
	for _, log := range l.files {
		_ = log.Flush()
	}
}

func (l unitLogs) close(id unit.ID) error {
	log := l.files[id]
	if log == nil {
		return nil
	}
	delete(l.files, id)
	return errors.Join(log.Flush(), log.file.Close())
}
