package tpch

import (
	"time"
)

// A period is the days from start up to, but not including, end.
type period struct{ start, end time.Time }

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func months(n int, start time.Time) period { return period{start, start.AddDate(0, n, 0)} }

func (p period) has(day time.Time) bool { return !day.Before(p.start) && day.Before(p.end) }
