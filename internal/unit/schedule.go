package unit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a schedule must mean the same on a runner that has no zone files

	"github.com/robfig/cron/v3"

	"nyl/internal/lazy"
)

const day = 24 * time.Hour

// Next returns when the check after one made at last is due.
//
// A schedule of certain hours follows the wall clock: a time that daylight
// saving skips is due as the clock jumps, and one that it repeats is due once.
// A schedule of every hour follows real time.
func (s Sync) Next(last time.Time) (time.Time, error) {
	if s.Schedule == "" {
		return last.Add(time.Duration(s.Period)), nil
	}
	zone, err := loadZone(s.Timezone)
	if err != nil {
		return time.Time{}, err
	}
	schedule, err := parseSchedule(s.Schedule)
	if err != nil {
		return time.Time{}, err
	}
	const everyHour = 1<<24 - 1
	if schedule.Hour&everyHour == everyHour {
		schedule.Location = zone
		return nextMatch(schedule, last)
	}
	for wall := wallClock(last, zone); ; {
		if wall, err = nextMatch(schedule, wall); err != nil {
			return time.Time{}, err
		}
		if due := firstShowing(wall, zone); due.After(last) {
			return due.In(last.Location()), nil
		}
	}
}

func nextMatch(schedule *cron.SpecSchedule, after time.Time) (time.Time, error) {
	next := schedule.Next(after)
	if next.IsZero() {
		return next, errors.New("the schedule names no day in the next five years")
	}
	return next, nil
}

// wallClock returns what the zone's clocks show at t, as a time in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	return t.UTC().Add(zoneOffset(t, zone))
}

func zoneOffset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstShowing returns when the zone's clocks first show wall, or jump past it.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	byOld := wall.Add(-zoneOffset(wall.Add(-day), zone))
	byNew := wall.Add(-zoneOffset(wall.Add(day), zone))
	for _, t := range []time.Time{byOld, byNew} {
		if wallClock(t, zone).Equal(wall) {
			return t
		}
	}
	jump, _ := byOld.In(zone).ZoneBounds()
	return jump
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("unknown time zone %q", name)
	}
	return zone, nil
}

// parseSchedule reads five cron fields, or six that start with seconds.
func parseSchedule(text string) (*cron.SpecSchedule, error) {
	fields := strings.Fields(text)
	// The library would take a leading TZ=… for a zone, which has its own field.
	if n := len(fields); n < 5 || n > 6 || strings.Contains(text, "=") {
		return nil, errors.New("a schedule has five cron fields, or six with seconds")
	}
	fields[len(fields)-1] = sundayAsZero(fields[len(fields)-1])
	parsed, err := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(strings.Join(fields, " "))
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, err
	}
	schedule.Location = time.UTC
	return schedule, nil
}

var (
	endsOnSeven = lazy.Regexp(`^(?:(\w+)-)?0*7(?:/([0-9]+))?$`)
	weekdays    = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
)

// sundayAsZero spells out the weekdays of each range that ends on 7, which is
// Sunday to cron and an error to the library. What is malformed is left for the library to name.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		parts := endsOnSeven().FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		first, err := strconv.Atoi(cmp.Or(parts[1], "7"))
		if err != nil {
			first = slices.Index(weekdays, strings.ToLower(parts[1]))
		}
		step, err := strconv.Atoi(cmp.Or(parts[2], "1"))
		if err != nil || step < 1 || first < 0 || first > 7 {
			continue
		}
		var days []string
		for day := first; day <= 7; day += min(step, 8) {
			days = append(days, weekdays[day%7])
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

var leadingDays = lazy.Regexp(`^([0-9]{1,5}(?:\.[0-9]+)?)d([0-9].*)?$`)

// parseSpan reads a positive span such as 90s, 1h30m or 1d12h.
func parseSpan(text string) (Duration, bool) {
	var days time.Duration
	if parts := leadingDays().FindStringSubmatch(text); parts != nil {
		hours, _ := time.ParseDuration(parts[1] + "h") // the pattern admits only numbers that parse
		days, text = 24*hours, "0s"+parts[2]
	}
	rest, err := time.ParseDuration(text)
	return Duration(days + rest), err == nil && days+rest > 0
}
