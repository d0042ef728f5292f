// Master runs its arguments in four containers, and replaces any that the system takes away.
package main

import (
	"context"
	"log"
	"os"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/master"
)

func main() {
	if err := run(context.Background(), 4, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, left int, command []string) error {
	m, err := master.FromEnvironment(ctx)
	if err != nil {
		return err
	}
	size := api.Resources{MemoryMiB: 256, Vcores: 1}
	m.Ask(api.Ask{ID: "workers", Count: left, Resources: size, Launch: &api.Launch{Command: command}})
	for event := range m.Events() {
		switch event := event.(type) {
		case master.Error:
			return event.Err
		case api.Completion:
			if event.AskAgain {
				m.More("workers", 1)
			} else if event.Reason != api.ReasonSUCCEEDED {
				return m.Finish(ctx, api.Finish{FinalStatus: api.FinishFinalStatusFAILED, Diagnostics: event.ID + " failed"})
			} else if left--; left == 0 {
				return m.Finish(ctx, api.Finish{FinalStatus: api.FinishFinalStatusSUCCEEDED})
			}
		}
	}
	return m.Err()
}
