//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/throwaway"
)

// testOrder is one line of test-cluster's input.
type testOrder struct {
	Do        string               `json:"do"`
	Config    string               `json:"config"`
	Node      api.NodeRegistration `json:"node"`
	Real      bool                 `json:"real"`
	Container api.ContainerID      `json:"container"`
	ExitCode  int                  `json:"exitCode"`
}

type testReply struct {
	URL   string `json:"url,omitempty"`
	Token string `json:"token,omitempty"`
	Name  string `json:"name,omitempty"`
	Error string `json:"error,omitempty"`
}

func testClusterCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test-cluster",
		Short: "Run a throw-away cluster for a test in any language",
		Long: `Run a throw-away cluster until standard input ends. Each line of JSON gets one in reply.

  {"do": "start", "config": "YAML"}                      {"url": ..., "token": ...}
  {"do": "add", "real": true, "node": {"rack": "r1"}}    {"name": ...}
  {"do": "lose", "node": {"name": "node-1"}}             {}
  {"do": "exit", "container": ID, "exitCode": 0}         {}

The first order is start. One that fails gets {"error": ...}.`,
		Hidden: true,
		Args:   takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // a test that has died still gets its files removed
			var tested testCluster
			err := tested.obeyAll(cmd.Context(), json.NewDecoder(cmd.InOrStdin()), json.NewEncoder(cmd.OutOrStdout()))
			if tested.Cluster != nil {
				err = errors.Join(err, tested.Close())
			}
			return err
		},
	}
}

type testCluster struct{ *throwaway.Cluster }

func (c *testCluster) obeyAll(ctx context.Context, orders *json.Decoder, replies *json.Encoder) error {
	orders.DisallowUnknownFields()
	for {
		var order testOrder
		if err := orders.Decode(&order); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errors.Join(fmt.Errorf("cannot read an order: %w", err), replies.Encode(testReply{Error: err.Error()}))
		}
		reply, err := c.obey(ctx, order)
		if err != nil {
			reply = testReply{Error: err.Error()}
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

func (c *testCluster) obey(ctx context.Context, order testOrder) (reply testReply, err error) {
	switch {
	case (order.Do == "start") != (c.Cluster == nil):
		err = errors.New(`the first order, and no other, must be "start"`)
	case order.Do == "start":
		if c.Cluster, err = throwaway.Start(ctx, order.Config, ""); err == nil {
			reply = testReply{URL: c.URL, Token: c.AdminToken}
		}
	case order.Do == "add":
		reply.Name, err = c.AddNode(ctx, order.Node, order.Real)
	case order.Do == "lose":
		err = c.LoseNode(ctx, order.Node.Name)
	case order.Do == "exit":
		err = c.Exit(order.Container, order.ExitCode)
	default:
		err = fmt.Errorf("%q is not an order: there are start, add, lose and exit", order.Do)
	}
	return reply, err
}
