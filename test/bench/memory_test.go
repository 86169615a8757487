package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// watchMemory samples this process's descendants, and returns the function that
// gives their peak in megabytes. Where there is no /proc, that is zero.
func watchMemory() (peak func() float64) {
	var kibibytes atomic.Int64
	go func() {
		for range time.Tick(200 * time.Millisecond) {
			kibibytes.Store(max(kibibytes.Load(), memoryBelow(strconv.Itoa(os.Getpid()))))
		}
	}()
	return func() float64 { return float64(kibibytes.Load()) * 1024 / 1e6 }
}

// memoryBelow adds up the private memory of a process's descendants. It leaves
// out their programs' own pages, which all processes of one program share.
func memoryBelow(pid string) (kibibytes int64) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list) // a process may end at any time
		for child := range strings.FieldsSeq(string(children)) {
			status, _ := os.ReadFile("/proc/" + child + "/status")
			_, line, _ := strings.Cut(string(status), "RssAnon:")
			var own int64
			_, _ = fmt.Sscan(line, &own)
			kibibytes += own + memoryBelow(child)
		}
	}
	return kibibytes
}
