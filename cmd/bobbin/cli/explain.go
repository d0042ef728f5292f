package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/client"
	"github.com/bobbin-cluster/bobbin/core/words"
)

// explainReport is an explanation, with the application's activities if they were asked for.
type explainReport struct {
	api.Explanation
	Activities *api.ActivityTree `json:"activities,omitempty"`
}

func explainCommand() *cobra.Command {
	var withTree bool
	cmd := &cobra.Command{
		Use:   "explain APP",
		Short: "Say why an application waits and what would start it, or why it failed",
		Example: `  bobbin explain application_1767225600000_0001
  bobbin explain application_1767225600000_0001 --tree`,
		Args:              takes("APP"),
		ValidArgsFunction: completeApp,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withApp(cmd, args[0], func(c *client.Client) (err error) {
				var report explainReport
				if report.Explanation, err = client.Decode[api.Explanation](c.ExplainApp(cmd.Context(), args[0])); err != nil {
					return err
				}
				if withTree && len(report.Waits) > 0 {
					tree, err := client.Decode[api.ActivityTree](c.GetActivities(cmd.Context(), &api.GetActivitiesParams{App: &args[0]}))
					if err != nil {
						return err
					}
					report.Activities = &tree
				}
				return report.show(cmd)
			})
		},
	}
	cmd.Flags().BoolVar(&withTree, "tree", false, "also show what each group of nodes says")
	addJSONFlag(cmd)
	return cmd
}

func (r explainReport) show(cmd *cobra.Command) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, r)
	}
	var text strings.Builder
	fmt.Fprintln(&text, printable(r.Summary))
	if r.Cause.Details != "" {
		fmt.Fprintln(&text, printableLines(r.Cause.Details))
	}
	for _, wait := range r.Waits {
		fmt.Fprintf(&text, "\n%s", waitTable(wait, !strings.HasSuffix(r.Summary, wait.Summary)))
	}
	if r.Activities != nil {
		fmt.Fprintf(&text, "\n%s", activityTable(r.Activities.Root))
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text.String())
	return err
}

func waitTable(wait api.Wait, withSummary bool) *table {
	t := newTable()
	t.add("Ask", fmt.Sprintf("%s: %s of %s", wait.AskID, words.Count(wait.Waiting, "container"), words.Size(wait.Resources.Amounts())))
	if t.add("Reason", wait.Cause.Code); withSummary {
		t.add("Why", wait.Summary)
	}
	for _, rival := range wait.Ahead {
		t.add("Ahead", fmt.Sprintf("%s of %s in %s, with %d waiting", rival.AppID, rival.User, rival.Queue, rival.Waiting))
	}
	if !wait.EstimatedStart.IsZero() {
		t.add("Start", "about "+localTime(wait.EstimatedStart))
	} else if wait.Verdict == api.VerdictNOTYET {
		t.add("Start", "unknown")
	}
	return t
}
