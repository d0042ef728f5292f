// Package replay joins a cluster's API to the simulator, and runs a workload under several configurations.
package replay

import (
	"context"
	"runtime"

	"github.com/bobbin-cluster/bobbin/clients/parallel"
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
	"github.com/bobbin-cluster/bobbin/core/simulator"
	"github.com/bobbin-cluster/bobbin/core/simulator/trace"
)

// Source is a workload, with the cluster that it came from as far as that is known.
type Source struct {
	Title    string
	Workload *trace.Trace
	Nodes    []record.Machine
	InForce  *config.Config
}

// Run simulates the workload on nodes under each scenario, after the configuration in force. With neither, it uses the defaults.
func (s Source) Run(ctx context.Context, nodes []record.Machine, scenarios []simulator.Scenario) ([]*simulator.Result, error) {
	if s.InForce != nil {
		scenarios = append([]simulator.Scenario{{Name: "in force", Config: s.InForce}}, scenarios...)
	} else if len(scenarios) == 0 {
		cfg, err := config.Parse(simulator.OpenConfig)
		if err != nil {
			return nil, err
		}
		scenarios = []simulator.Scenario{{Name: "defaults", Config: cfg}}
	}
	results := make([]*simulator.Result, len(scenarios))
	err := parallel.Each(ctx, runtime.GOMAXPROCS(0), scenarios, func(ctx context.Context, i int, scenario simulator.Scenario) (err error) {
		scenario.Nodes = nodes
		results[i], err = simulator.Run(ctx, s.Workload, scenario)
		return err
	})
	return results, err
}
