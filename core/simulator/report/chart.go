package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/simulator"
)

const (
	// A plot is drawn in a square of this side, which the page stretches.
	plotSide  = 1000
	maxPoints = 128
	maxTicks  = 8
)

// chart is a line over time for each run.
type chart struct {
	Title  string
	Lines  []line
	Levels []tick // of the value
	Times  []tick
}

type line struct {
	Run       int
	Path      string
	Guarantee string // the height of its mark, if it has one
}

// A tick is a label at so many percent of an axis.
type tick struct {
	At    string
	Label string
}

// series is one run's values over equal steps of time.
type series struct {
	run       int
	values    []float64
	step, end float64
	guarantee float64
}

func seriesOf(run int, result *simulator.Result, timeline simulator.Timeline, values []float64) series {
	s := series{run: run, values: values, step: timeline.StepSeconds, end: result.Seconds}
	for len(s.values) > maxPoints {
		s = s.halved()
	}
	return s
}

// halved averages each two steps, of which the very last may be short.
func (s series) halved() series {
	values := make([]float64, (len(s.values)+1)/2)
	for i, value := range s.values {
		length, pair := min(s.step, s.end-float64(i)*s.step), min(2*s.step, s.end-float64(i/2*2)*s.step)
		values[i/2] += value * length / pair
	}
	s.values, s.step = values, 2*s.step
	return s
}

func shareChart(title string, all []series, span float64) chart {
	return newChart(title, all, span, 1, 0.25, func(level float64) string { return fmt.Sprintf("%.0f%%", level*100) })
}

func countChart(title string, all []series, span float64) chart {
	most := 1.0
	for _, s := range all {
		most = slices.Max(append([]float64{most}, s.values...))
	}
	step := max(1, roundStep(most/4))
	return newChart(title, all, span, math.Ceil(most/step)*step, step, func(level float64) string { return strconv.FormatFloat(level, 'f', 0, 64) })
}

func newChart(title string, all []series, span, top, step float64, label func(float64) string) chart {
	c := chart{Title: title, Times: timeTicks(span)}
	for level := 0.0; level <= top; level += step {
		c.Levels = append(c.Levels, tick{coordinate(100 * (1 - level/top)), label(level)})
	}
	x := func(seconds float64) string { return coordinate(plotSide * seconds / span) }
	y := func(value float64) string { return coordinate(plotSide * (1 - value/top)) }
	for _, s := range all {
		var path strings.Builder
		fmt.Fprintf(&path, "M0 %d", plotSide)
		for i, value := range s.values {
			fmt.Fprintf(&path, "V%sH%s", y(value), x(min(s.end, float64(i+1)*s.step)))
		}
		l := line{Run: s.run, Path: path.String() + "V" + y(0)}
		if s.guarantee > 0 {
			l.Guarantee = y(s.guarantee)
		}
		c.Lines = append(c.Lines, l)
	}
	return c
}

func timeTicks(span float64) (ticks []tick) {
	unit, suffix := 1.0, "s"
	for _, larger := range []struct {
		seconds float64
		suffix  string
	}{{60, "m"}, {3600, "h"}, {86400, "d"}} {
		if span >= 3*larger.seconds {
			unit, suffix = larger.seconds, larger.suffix
		}
	}
	step := roundStep(span / unit / maxTicks)
	for i := 0.0; i*step*unit <= span; i++ {
		ticks = append(ticks, tick{coordinate(100 * i * step * unit / span), strconv.FormatFloat(i*step, 'g', 6, 64) + suffix})
	}
	return ticks
}

// roundStep returns the least of 1, 2 or 5 times a power of ten that is at least x.
func roundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

func coordinate(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }
