package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"nyl/internal/driver"
	"nyl/internal/finding"
)

// codeDebugLog warns that a file holds secrets in clear. It also marks one that can't be made.
const codeDebugLog finding.Code = "NYL-DEBUG-LOG"

// debugLogFlag is --debug-log.
type debugLogFlag struct {
	written given
	// log is set once the file is made.
	log driver.DebugLog
}

func (d *debugLogFlag) addFlag(flags *pflag.FlagSet) {
	flags.Var(&d.written, "debug-log", "write the tool's TF_LOG, which holds secrets, to a new private `FILE`")
}

// create makes the file, if one was asked for. It takes no file that is there, since others may have that one open.
func (d *debugLogFlag) create() error {
	if d.written == "" {
		return nil
	}
	name, err := filepath.Abs(string(d.written))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return finding.Errorf(codeDebugLog, "the debug log %s is there already", name).WithHint("delete it, or name a new file")
	} else if err != nil {
		return finding.Errorf(codeDebugLog, "the debug log can't be made: %v", err).WithHint("name a new file in a folder of yours")
	}
	d.log = driver.DebugLog{File: name, Level: os.Getenv("TF_LOG")}
	return file.Close()
}

func (d *debugLogFlag) warnings() finding.List {
	if d.log.File == "" {
		return nil
	}
	return finding.List{finding.Warnf(codeDebugLog, "%s holds secrets in clear: nothing in it is masked", d.log.File).
		WithHint("don't commit it or attach it to a report, and delete it when you are done")}
}
