// A master that runs each of its arguments as a shell command, in a container of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/master"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, commands []string) error {
	m, err := master.FromEnvironment(ctx)
	if err != nil {
		return err
	}
	tasks, size := master.NewTasks(m), api.Resources{MemoryMiB: 256, Vcores: 1}
	for _, command := range commands {
		tasks.Add(master.Task{Launch: api.Launch{Command: []string{"sh", "-c", command}}, Resources: size})
	}

	verdict := api.FinishFinalStatusSUCCEEDED
	for end, err := range tasks.Completions() {
		if err != nil {
			return err
		}
		fmt.Printf("task %d: %s\n", *end.Task, end.Reason)
		if end.Reason != api.ReasonSUCCEEDED {
			verdict = api.FinishFinalStatusFAILED
		}
	}
	return m.Finish(ctx, api.Finish{FinalStatus: verdict})
}
