package submit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/core/words"
)

var blankNames = [256]string{' ': "space", '\t': "tab"}

// totalLabel begins the row that spreadsheets add below the data.
var totalLabel = regexp.MustCompile(`^(?i:(grand )?totals?:?)$`)

// splitByInput makes a task of each line or row of a file, or of from if the path is -.
func (d *Draft) splitByInput(spec *batch.Spec, path string, from io.Reader) error {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return errors.Unwrap(err)
		}
		defer file.Close()
		from = file
	}
	d.Job.EachLine = true
	read, unit := d.readLines, "lines"
	if spec.EachRow != "" {
		read, unit = d.readRows, "rows below its header"
	}
	hash, err := d.addWritten("the lines", func(to io.Writer) (err error) {
		d.Job.Tasks, err = read(spec, to, from)
		return err
	})
	if err == nil && d.Job.Tasks == 0 {
		return fmt.Errorf("it has no %s, so there is nothing to run", unit)
	}
	d.Submission.Master.Launch.Files = []api.File{{Path: batch.LinesFile, Sha256: hash, Mode: 0o600}}
	return err
}

func (d *Draft) readLines(spec *batch.Spec, to io.Writer, from io.Reader) (tasks int, err error) {
	launch := d.Job.Ask.Launch
	if launch.Command, err = batch.LineCommand(launch.Command); err != nil {
		return 0, err
	}
	if spec.Null {
		return batch.CleanNames(to, from, d.Job.LineCheck())
	}
	return batch.CleanLines(to, from, d.noteOnce(func(line string) string {
		if blank := blankNames[line[len(line)-1]]; blank != "" {
			return fmt.Sprintf("the line %.80q ends in a %s, which its task gets too: remove such %[2]ss if they are not meant", line, blank)
		}
		return ""
	}))
}

func (d *Draft) readRows(spec *batch.Spec, to io.Writer, from io.Reader) (tasks int, err error) {
	table, err := batch.OpenTable(from)
	if err != nil {
		return 0, err
	}
	launch := d.Job.Ask.Launch
	d.Job.Columns = table.Columns
	if launch.Command, err = table.Columns.Command(launch.Command, spec.Collect); err != nil {
		return 0, err
	}
	tasks, err = table.CleanRows(to, d.noteOnce(func(row string) string {
		cells := batch.Cells(row)
		if totalLabel.MatchString(cells[0]) {
			return fmt.Sprintf("the row %.80q gets a task too: remove it if it only sums the others", cells[0])
		}
		for _, cell := range cells {
			if cell != strings.Trim(cell, " \t") {
				return fmt.Sprintf("the cell %.80q has a %s at one end, which its task gets too: remove such %[2]ss if they are not meant",
					cell, cmp.Or(blankNames[cell[0]], blankNames[cell[len(cell)-1]]))
			}
		}
		return ""
	}))
	if table.Repeats > 0 {
		d.Notes = append(d.Notes, "left out "+words.Count(table.Repeats, "row")+" that only repeated the header")
	}
	return tasks, err
}

// noteOnce returns the job's check of a line, which also keeps the first note that doubt gives.
func (d *Draft) noteOnce(doubt func(line string) string) func(line string) error {
	check, note := d.Job.LineCheck(), ""
	return func(line string) error {
		if note == "" {
			if note = doubt(line); note != "" {
				d.Notes = append(d.Notes, note)
			}
		}
		return check(line)
	}
}
