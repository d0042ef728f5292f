package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// The columns of the Standard Workload Format that a replay needs.
const (
	swfJob            = 0
	swfSubmit         = 1
	swfRunTime        = 3
	swfProcessors     = 4
	swfAskedProcessor = 7
	swfAskedTime      = 8
	swfStatus         = 10
	swfUser           = 11
	swfGroup          = 12
	swfQueue          = 14
	swfColumns        = 18
)

type swfReader struct {
	trace  *Trace
	queues map[int]string // the names that the header gives
}

func readSWF(from io.Reader, t *Trace) error {
	t.NodeSize = resource.Amounts{MemoryMiB: 1024, MilliCores: resource.Unit}
	r, lines := swfReader{t, map[int]string{}}, bufio.NewScanner(from)
	number := 1
	for ; lines.Scan(); number++ {
		if strings.Contains(strings.TrimSpace(lines.Text()), "\r") {
			return fmt.Errorf("line %d has a lone carriage return: save the trace as text with LF or CRLF line ends", number)
		}
		row, comment, _ := strings.Cut(lines.Text(), ";")
		fields := strings.Fields(row)
		if len(fields) == 0 {
			r.readHeader(comment)
		} else if job, err := r.job(fields); err != nil {
			t.Unusable.Add(err.Error(), "line "+strconv.Itoa(number))
		} else if err := t.Add(job); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is above the limit of %d KiB, so this is no Standard Workload Format", number, bufio.MaxScanTokenSize>>10)
	}
	return lines.Err()
}

// readHeader takes what it can from a comment such as "MaxProcs: 128" or "Queue: 1 batch".
func (r swfReader) readHeader(comment string) {
	label, text, _ := strings.Cut(comment, ":")
	words := strings.Fields(text)
	if len(words) == 0 {
		return
	}
	number, err := strconv.Atoi(words[0])
	if err != nil || number < 0 {
		return
	}
	switch strings.TrimSpace(label) {
	case "MaxProcs":
		r.trace.Nodes = number
	case "MaxNodes":
		r.trace.Nodes = cmp.Or(r.trace.Nodes, number)
	case "Queue":
		if len(words) == 2 && config.IsQueueName(words[1]) {
			r.queues[number] = words[1]
		}
	}
}

func (r swfReader) job(fields []string) (Job, error) {
	if len(fields) != swfColumns {
		return Job{}, fmt.Errorf("it has %d fields between spaces, not %d", len(fields), swfColumns)
	}
	var n numbers
	id := func(name string, column int) int { return n.whole(name, fields[column], math.MaxInt32) }
	job := Job{
		Name:   "job " + strconv.Itoa(id("the job number", swfJob)),
		User:   cmp.Or(numbered("user", id("the user", swfUser)), "unknown"),
		Submit: n.span("the submit time", fields[swfSubmit], time.Second, maxSubmit),
	}
	if group := numbered("group", id("the group", swfGroup)); group != "" {
		job.Groups = []string{group}
	}
	queue := id("the queue", swfQueue)
	job.Queue = cmp.Or(r.queues[queue], numbered("queue", queue))

	ask := Ask{
		Request:  record.Request{Resources: resource.Amounts{MilliCores: resource.Unit}, Gang: true},
		Count:    n.whole("the number of processors", fields[swfProcessors], MaxContainers),
		Duration: n.span("the run time", fields[swfRunTime], time.Second, maxDuration),
	}
	if ask.Count < 1 {
		ask.Count = n.whole("the number of requested processors", fields[swfAskedProcessor], MaxContainers)
	}
	// The limit lets short jobs backfill. It is raised for a job that overran, so that all its work counts.
	if asked := n.span("the requested time", fields[swfAskedTime], time.Second, maxSubmit); asked > 0 {
		ask.Request.TimeLimit = max(asked, ask.Duration)
	}
	switch status := id("the status", swfStatus); {
	case status >= 2 && status <= 4:
		n.fail("its status marks it as one part of a job that has a row of its own")
	case job.Submit < 0:
		n.fail("its submit time is not known")
	case ask.Duration < 0:
		n.fail("its run time is not known")
	case ask.Count < 1:
		n.fail("its number of processors is not known")
	}
	job.Asks = []Ask{ask}
	return job, n.fault
}

// numbered names a thing by its number, unless that is not known.
func numbered(kind string, number int) string {
	if number < 0 {
		return ""
	}
	return kind + strconv.Itoa(number)
}
