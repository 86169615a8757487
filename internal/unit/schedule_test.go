package unit

import (
	"testing"
	"time"
)

func TestScheduleAcrossDaylightSaving(t *testing.T) {
	for _, c := range []struct{ name, schedule, last, want string }{
		{"skipped", "30 2 * * *", "2026-03-28T01:30:00Z", "[29 01:00 30 00:30]"},
		{"repeated", "30 2 * * *", "2026-10-24T00:30:00Z", "[25 00:30 26 01:30]"},
		{"checked in the repeat", "0 30 2 * * *", "2026-10-25T01:10:00Z", "[26 01:30 27 01:30]"},
		{"hourly", "30 * * * *", "2026-10-25T00:00:00Z", "[25 00:30 25 01:30]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			at, err := time.Parse(time.RFC3339, c.last)
			var got []string
			for ; err == nil && len(got) < 2; got = append(got, at.UTC().Format("02 15:04")) {
				at, err = Sync{Schedule: c.schedule, Timezone: "Europe/Berlin"}.Next(at)
			}
			same(t, got, c.want)
		})
	}
}

func TestWeekdaySevenIsSunday(t *testing.T) {
	for written, meant := range map[string]string{
		"7": "0", "1,7": "0,1", "5-7": "0,5,6", "FRI-7,2": "0,2,5,6", "1-7/2": "0,1,3,5", "2-7/2": "2,4,6", "0-7": "0-6", "7-7": "0", "*/7": "0",
		"8": "", "17": "", "7-1": "", "8-7": "", "x-7": "", "1-7/0": "",
	} {
		got, err := parseSchedule("0 7 7 7 " + written)
		want, invalid := parseSchedule("0 7 7 7 " + meant)
		if (err == nil) != (invalid == nil) || err == nil && *got != *want {
			t.Errorf("%s: got %+v, %v; want %+v", written, got, err, want)
		}
	}
}
