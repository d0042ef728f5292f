package jobs

import (
	"bytes"
	"os"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/watch"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
)

func newScreen() *watch.Screen {
	out, outErr := os.Stdout.Stat()
	errOut, err := os.Stderr.Stat()
	return watch.NewScreen(os.Stdout, os.Stderr, outErr == nil && err == nil && os.SameFile(out, errOut))
}

// jobOutput prints tasks' output, and what the built-in master has to say as notes.
type jobOutput struct {
	*watch.Printer
	screen  *watch.Screen
	builtIn bool
	notice  []byte
}

// newJobOutput takes a nil job for an application that has a master of its own.
func newJobOutput(screen *watch.Screen, view batch.View, job *batch.Job) *jobOutput {
	options := watch.Options{Prefix: view.Prefix, KeepOrder: view.KeepOrder, Job: job, Alone: job != nil && job.ToRun() == 1}
	return &jobOutput{Printer: watch.NewPrinter(screen, options), screen: screen, builtIn: job != nil}
}

func (o *jobOutput) Event(event api.OutputEvent) error {
	switch {
	case !event.Master || !o.builtIn:
		return o.Printer.Event(event)
	case event.Name == "stdout":
		o.Count(event)
		o.notice = append(o.notice, event.Data...)
		for bytes.ContainsRune(o.notice, '\n') {
			var line []byte
			line, o.notice, _ = bytes.Cut(o.notice, []byte("\n"))
			o.screen.Note("bobbin: " + render.Printable(string(line)))
		}
	}
	return nil
}
