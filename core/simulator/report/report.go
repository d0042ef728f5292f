// Package report words the results of simulations, side by side, as tables and as a page with charts.
package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/simulator"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
	"github.com/bobbin-cluster/bobbin/core/words"
)

const (
	// MaxRuns is how many runs a page has colours for.
	MaxRuns    = 6
	namesShown = 5
	// longestSeconds is about the most that a time.Duration holds.
	longestSeconds = 9e9
)

// Report is one workload's results on the same nodes, under one configuration or more. The first is the baseline.
type Report struct {
	Title string
	Runs  []*simulator.Result
}

// Table is rows of cells, of which the first is the heading.
type Table [][]string

// Totals returns the cluster's figures, with a column for each run.
func (r Report) Totals() Table {
	var table Table
	add := func(label string, cell func(*simulator.Result) string) {
		row := []string{label}
		for _, run := range r.Runs {
			row = append(row, cell(run))
		}
		table = append(table, row)
	}
	type result = *simulator.Result
	add("Configuration", func(x result) string { return x.Config })
	add("Scheduler", func(x result) string { return x.Scheduler })
	add("Nodes", func(x result) string { return strconv.Itoa(x.Nodes) })
	add("Jobs completed", func(x result) string { return fmt.Sprintf("%d of %d", x.Completed, x.Jobs) })
	add("Simulated time", func(x result) string { return lasting(x.Seconds) })
	add("Median wait", func(x result) string { return waited(&x.Figures, x.Wait.Median) })
	add("95th percentile", func(x result) string { return waited(&x.Figures, x.Wait.P95) })
	add("Worst wait", func(x result) string { return waited(&x.Figures, x.Wait.Worst) })
	add("Median turnaround", func(x result) string { return waited(&x.Figures, x.Turnaround.Median) })
	for _, name := range slices.Sorted(maps.Keys(r.Runs[0].Utilisation)) {
		add("Utilisation, "+name, func(x result) string { return percent(x.Utilisation[name]) })
	}
	add("Vcore-hours done", func(x result) string { return hours(x.VcoreSeconds) })
	add("Vcore-hours lost", func(x result) string { return hours(x.LostVcoreSeconds) })
	add("Preemptions", func(x result) string { return strconv.Itoa(x.Preemptions) })
	return table
}

// queueRuns is one queue in each run. It is nil where the queue had no job.
type queueRuns struct {
	path string
	runs []*simulator.Queue
}

func (r Report) byQueue() []queueRuns {
	runsOf := map[string][]*simulator.Queue{}
	for i, run := range r.Runs {
		for j := range run.Queues {
			q := &run.Queues[j]
			if runsOf[q.Path] == nil {
				runsOf[q.Path] = make([]*simulator.Queue, len(r.Runs))
			}
			runsOf[q.Path][i] = q
		}
	}
	var queues []queueRuns
	for _, path := range slices.Sorted(maps.Keys(runsOf)) {
		queues = append(queues, queueRuns{path, runsOf[path]})
	}
	return queues
}

// Queues returns each queue's figures, with a row for each run.
func (r Report) Queues() Table {
	table := Table{{"QUEUE", "CONFIGURATION", "JOBS", "MEDIAN WAIT", "P95", "WORST", "TURNAROUND", "GUARANTEE", "SHARE", "WHILE WAITING", "PREEMPTIONS"}}
	for _, queue := range r.byQueue() {
		for i, q := range queue.runs {
			if q != nil {
				table = append(table, slices.Concat([]string{q.Path, r.Runs[i].Config}, r.queueCells(q)))
			}
		}
	}
	if len(r.Runs) == 1 {
		for i, row := range table {
			table[i] = slices.Delete(row, 1, 2)
		}
	}
	return table
}

func (r Report) queueCells(q *simulator.Queue) []string {
	jobs, guarantee, whileWaiting := strconv.Itoa(q.Jobs), "-", "-"
	if q.Completed < q.Jobs {
		jobs = fmt.Sprintf("%d of %d", q.Completed, q.Jobs)
	}
	if q.Guarantee > 0 {
		guarantee = percent(q.Guarantee)
	}
	if q.ShareWhileWaiting != nil {
		whileWaiting = percent(*q.ShareWhileWaiting)
	}
	f := &q.Figures
	return []string{
		jobs, waited(f, q.Wait.Median), waited(f, q.Wait.P95), waited(f, q.Wait.Worst), waited(f, q.Turnaround.Median),
		guarantee, percent(q.Share), whileWaiting, strconv.Itoa(q.Preemptions),
	}
}

// Remark names rows or jobs that were not replayed as the trace has them.
type Remark struct{ Heading, Reason, Names string }

// Remarks returns those on the trace, then those on each run.
func (r Report) Remarks() (remarks []Remark) {
	add := func(notes trace.Notes, noun, what string) {
		for _, note := range notes {
			heading, names := words.Count(note.Count, noun)+" "+what, note.Names[:min(len(note.Names), namesShown)]
			list := strings.Join(names, ", ")
			if more := note.Count - len(names); more > 0 {
				list += fmt.Sprintf(" and %d more", more)
			}
			remarks = append(remarks, Remark{heading, note.Reason, list})
		}
	}
	add(r.Runs[0].UnusableRows, "row", "left out")
	add(r.Runs[0].Partial, "job", "replayed in part")
	for _, run := range r.Runs {
		under := ""
		if len(r.Runs) > 1 {
			under = " (" + run.Config + ")"
		}
		add(run.Redirected, "job", "redirected"+under)
		add(run.Unfinished, "job", "did not complete"+under)
	}
	return remarks
}

// waited shows no time where no job completed, since zero would look like the best of all.
func waited(f *simulator.Figures, seconds float64) string {
	if f.Completed == 0 {
		return "-"
	}
	return lasting(seconds)
}

func lasting(seconds float64) string {
	if seconds == 0 {
		return "0s"
	}
	return words.Duration(time.Duration(math.Round(min(seconds, longestSeconds)*1000)) * time.Millisecond)
}

func percent(fraction float64) string { return fmt.Sprintf("%.1f%%", fraction*100) }

func hours(seconds float64) string { return fmt.Sprintf("%.2f", seconds/3600) }
