package jobs

import (
	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
)

func (s *specFlags) addOrderFlags(flags *pflag.FlagSet) {
	flags.Var(flagtype.Text("LIST", &s.Only), "only", "run only these of the tasks, as in 3,17,20-40:2")
	flags.Var(flagtype.Words("APP", &s.After), "after", "start only once this application has succeeded (repeatable)")
	flags.Var(flagtype.Words("APP", &s.AfterAny), "after-any", "start only once this application has ended, in any way (repeatable)")
	flags.Var(flagtype.Words("APP", &s.AfterEach), "after-each", "start each task once this application's task of the same index has succeeded (repeatable)")
	flags.StringVar(&s.Begin, "begin", "", "start no sooner than this `TIME`, such as 22:00, or after a delay such as 2h")
	flags.BoolVar(&s.Hold, "hold", false, "start only after bobbin release")
	flags.Var(flagtype.Words("NODE", &s.Exclude), "exclude", "never run on this node (repeatable)")
}
