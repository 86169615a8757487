package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"nyl/internal/lifecycle"
	"nyl/internal/report"
)

// gauge is one metric. A unit for which value has none is left out of it.
type gauge struct {
	name, help string
	value      func(*report.Unit) (int64, bool)
}

func gauges() []gauge {
	timestamp := func(t time.Time) (int64, bool) { return t.Unix(), !t.IsZero() }
	return []gauge{
		{"nyl_unit_drifted", "Whether the last check found drift.", func(u *report.Unit) (int64, bool) {
			return oneIf(u.Drift != nil), true
		}},
		{"nyl_unit_last_success_timestamp_seconds", "When the unit got its last receipt.", func(u *report.Unit) (int64, bool) {
			return timestamp(u.LastSuccess)
		}},
		{"nyl_unit_last_verified_timestamp_seconds", "When the unit was last checked for drift.", func(u *report.Unit) (int64, bool) {
			return timestamp(u.LastVerified)
		}},
		{"nyl_unit_state_size_bytes", "The size of the native state.", func(u *report.Unit) (int64, bool) {
			if u.NativeState == nil {
				return 0, false
			}
			return int64(u.NativeState.Bytes), true
		}},
		{"nyl_unit_state_size_limit_bytes", "The most that the backend can store of the native state.", func(u *report.Unit) (int64, bool) {
			return int64(u.StateLimit), u.StateLimit > 0
		}},
		{"nyl_unit_secret_pending", "Whether the Secret of publish is yet to be written or deleted.", func(u *report.Unit) (int64, bool) {
			return 1, u.SecretPending
		}},
		{"nyl_unit_resources", "The number of resources in the native state.", func(u *report.Unit) (int64, bool) {
			if u.NativeState == nil {
				return 0, false
			}
			return int64(u.NativeState.Resources), true
		}},
	}
}

// Prometheus writes a status in the text-file format.
func Prometheus(w io.Writer, r *report.Report) error {
	var out strings.Builder
	var units []*report.Unit
	var labels []string
	for _, part := range r.Parts() {
		for _, name := range part.Names() {
			u := part.Units[name]
			units, labels = append(units, u), append(labels, fmt.Sprintf("project=%q,environment=%q,unit=%q,kind=%q", r.Project, part.Environment, name, u.Kind))
		}
	}
	out.WriteString("# HELP nyl_unit_state Whether the unit is in this state.\n# TYPE nyl_unit_state gauge\n")
	for i, u := range units {
		for _, state := range lifecycle.States() {
			fmt.Fprintf(&out, "nyl_unit_state{%s,state=%q} %d\n", labels[i], state, oneIf(u.State == state))
		}
	}
	for _, g := range gauges() {
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %s gauge\n", g.name, g.help, g.name)
		for i, u := range units {
			if value, ok := g.value(u); ok {
				fmt.Fprintf(&out, "%s{%s} %d\n", g.name, labels[i], value)
			}
		}
	}
	if r.Divided() {
		// Without it, the alerts on an environment that can't be read would only fall silent.
		out.WriteString("# HELP nyl_environment_readable Whether the environment's manifests and state could be read.\n# TYPE nyl_environment_readable gauge\n")
		for _, part := range r.Parts() {
			fmt.Fprintf(&out, "nyl_environment_readable{project=%q,environment=%q} %d\n", r.Project, part.Environment, oneIf(!stopped(part)))
		}
	}
	lagMetrics(&out, r)
	_, err := io.WriteString(w, out.String())
	return err
}

// WatchMetrics writes the gauges of a watch, and then those of its latest status.
func WatchMetrics(w io.Writer, watch report.Watch) error {
	var out strings.Builder
	write := func(name, help, labels string, value int64) {
		fmt.Fprintf(&out, "# HELP %s %s\n# TYPE %[1]s gauge\n%[1]s{follow=%[3]q%s} %d\n", name, help, watch.Follow, labels, value)
	}
	write("nyl_watch_last_fetch_timestamp_seconds", "When the branch was last fetched, or 0.", "", max(watch.LastFetch.Unix(), 0))
	if watch.Commit != "" {
		write("nyl_watch_commit_info", "The branch's newest commit.", fmt.Sprintf(",commit=%q", watch.Commit), 1)
	}
	if !watch.LastReconcile.IsZero() {
		write("nyl_watch_last_reconcile_timestamp_seconds", "When the last reconcile ended.", "", watch.LastReconcile.Unix())
		write("nyl_watch_last_reconcile_exit_code", "The exit status of the last reconcile.", "", int64(watch.Exit))
	}
	readable := watch.Status != nil && !watch.Status.Findings.HasErrors()
	if watch.Status != nil {
		write("nyl_watch_readable", "Whether the commit's manifests and the state could be read.", "", oneIf(readable))
	}
	if _, err := io.WriteString(w, out.String()); err != nil || !readable {
		return err
	}
	return Prometheus(w, watch.Status)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
