package ui

import (
	"fmt"
	"strings"
	"time"
)

const (
	maxChartPoints = 180
	axisSteps      = 4
	shortestWindow = time.Minute
)

// A chart holds at least one point. It is drawn in a box of 100 by 100, which is stretched to fit.
type chart struct {
	end    time.Time
	window time.Duration
	points []sample
}

// newChart draws samples, of which the last is the present. The window shrinks to the time that they cover.
func newChart(samples []sample, window time.Duration) chart {
	present := samples[len(samples)-1]
	c := chart{end: present.at, window: window}
	if covered := present.at.Sub(samples[0].at); covered < window-2*sampleEvery {
		c.window = max(covered, shortestWindow)
	}
	// Steps are counted from a fixed moment, so that a point keeps its value from one update to the next.
	step := c.window / maxChartPoints
	for rest := samples[:len(samples)-1]; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].at.Truncate(step).Equal(rest[0].at.Truncate(step)) {
			n++
		}
		c.points, rest = append(c.points, mean(rest[:n])), rest[n:]
	}
	c.points = append(c.points, present)
	return c
}

func mean(samples []sample) sample {
	sum := sample{at: samples[0].at}
	for _, s := range samples {
		for series, value := range s.values {
			sum.values[series] += value / float64(len(samples))
		}
	}
	return sum
}

func (c chart) x(point int) float64 {
	return 100 * (1 - share(float64(c.end.Sub(c.points[point].at)), float64(c.window)))
}

// line is the path of a series. A share is drawn against 1, and a count against its highest value.
func (c chart) line(series int) string {
	top := 1.0
	for _, p := range c.points {
		top = max(top, p.values[series])
	}
	var path strings.Builder
	path.WriteString("M")
	for i, p := range c.points {
		fmt.Fprintf(&path, " %.2f,%.1f", c.x(i), 100*(1-p.values[series]/top))
	}
	return path.String()
}

func (c chart) area(series int) string { return fmt.Sprintf("%s V100 H%.2f Z", c.line(series), c.x(0)) }

// strip is the path around the part of the chart that lies between a point and the one before it.
func (c chart) strip(point int) string {
	return fmt.Sprintf("M%.2f,0 H%.2f V100 H%[1]f Z", c.x(max(point-1, 0)), c.x(point))
}

func (c chart) describe(point int, kinds []kind) string {
	lines := []string{relative(c.points[point].at)}
	for series, k := range kinds {
		lines = append(lines, k.label()+" "+percent(c.points[point].values[series]))
	}
	return strings.Join(lines, "\n")
}

func (c chart) axis() (labels []string) {
	for step := time.Duration(axisSteps); step > 0; step-- {
		labels = append(labels, ago(c.window*step/axisSteps))
	}
	return append(labels, "now")
}
