package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"nyl/internal/report"
	"nyl/internal/view"
)

// outFlag is --out, which saves the report in further formats.
type outFlag struct {
	written []string
	// files is set once every value has been checked.
	files []outFile
}

type outFile struct {
	format format
	path   string
}

// addTo gives the flag to each command whose result is a report in several formats.
func (o *outFlag) addTo(cmd *cobra.Command) {
	if slices.Contains(formatsOf(cmd), string(formatMarkdown)) {
		cmd.Flags().StringArrayVar(&o.written, "out", nil, "also save the result, as `FORMAT=FILE`; repeatable")
	}
	for _, member := range cmd.Commands() {
		o.addTo(member)
	}
}

// check runs before the command, so that a mistyped path can't cost the report of an apply.
func (o *outFlag) check(cmd *cobra.Command) error {
	var files []outFile
	for _, value := range o.written {
		name, path, _ := strings.Cut(value, "=")
		if path == "" {
			return usageError(fmt.Sprintf("--out %q names no file", value), "write it as FORMAT=FILE, such as json=review.json")
		}
		if err := checkFormat(cmd, format(name)); err != nil {
			return err
		}
		if slices.ContainsFunc(files, func(other outFile) bool { return sameFile(other.path, path) }) {
			return usageError(fmt.Sprintf("--out names %s twice", path), "give each format a file of its own")
		}
		if review := cmd.Flag("approve-plan"); review != nil && sameFile(review.Value.String(), path) {
			return usageError(fmt.Sprintf("--out would overwrite the review file %s", path), "name another file")
		}
		if err := checkWritable(path); err != nil {
			return usageError(fmt.Sprintf("--out can't be written: %v", err), "name a file in a folder that exists, and that you may write to")
		}
		files = append(files, outFile{format(name), path})
	}
	o.files = files
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	a, errA = filepath.Abs(a)
	b, errB = filepath.Abs(b)
	return errA == nil && errB == nil && a == b
}

// checkWritable leaves no new file behind, since one in the worktree could become an input of this very run.
func checkWritable(path string) error {
	flags := os.O_WRONLY
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		flags |= os.O_CREATE | os.O_EXCL
	} else if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // opening a pipe would end it for its reader
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	if flags&os.O_CREATE != 0 {
		return errors.Join(file.Close(), os.Remove(path))
	}
	return file.Close()
}

// save writes each file, also for a command that failed, so that no older report passes for this one.
func (o *outFlag) save(r *report.Report, text textView) (err error) {
	for _, file := range o.files {
		var content bytes.Buffer
		if file.format == formatText {
			err = errors.Join(err, view.Findings(&content, r.AllFindings(), view.Style{}))
		}
		err = errors.Join(err, writeReport(&content, r, file.format, text, view.Style{}), os.WriteFile(file.path, content.Bytes(), 0o666))
	}
	return err
}
