package jobs

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/clients/batch"
	"github.com/bobbin-cluster/bobbin/clients/batch/sbatch"
	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/flagtype"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

// specFlags fills a spec from flags. It remembers them, to apply them again over a job file.
type specFlags struct {
	*batch.Spec
	given  []func() error
	script *sbatch.Script

	jobFile    []byte
	typed      []batch.Flag
	isRerun    bool
	pastImage  *api.Image // which a rerun keeps
	invocation *batch.Invocation
}

// rememberedFlag is a flag that notes each of its uses.
type rememberedFlag struct {
	pflag.Value
	name string
	spec *specFlags
}

func (f rememberedFlag) Set(text string) error {
	f.spec.given = append(f.spec.given, func() error { return f.Value.Set(text) })
	f.spec.typed = append(f.spec.typed, batch.Flag{Name: f.name, Value: text})
	return f.Value.Set(text)
}

// complete adds the job file, the command and the script, and checks the whole.
func (s *specFlags) complete(cmd *cobra.Command, file string, command []string) (err error) {
	if file != "" {
		if s.jobFile, err = readJobFile(file); err != nil {
			return err
		}
	}
	s.invocation = &batch.Invocation{JobFile: s.jobFile, Flags: s.typed, Command: command} // before a script adds its own
	if s.jobFile != nil {
		stated, err := batch.ParseSpec(s.jobFile)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		if s.isRerun {
			forgetOneRun(stated)
		}
		*s.Spec = *stated
		for _, apply := range s.given {
			if err := apply(); err != nil {
				return err
			}
		}
	}
	if len(command) > 0 {
		s.Command = command
	}
	if s.script, err = readScript(cmd, s.Spec); err != nil {
		return err
	}
	return s.Check()
}

func (s *specFlags) addTo(all *pflag.FlagSet) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Var(flagtype.Text("FILE", &s.Script), "script", "run this script as it is now, and heed its #SBATCH lines; what follows -- are its arguments")
	s.addSplitFlags(flags)
	s.addSizeFlags(flags)
	s.addPlaceFlags(flags)
	s.addOrderFlags(flags)
	s.addImageFlags(flags)
	s.addDataFlags(flags)
	s.addFailureFlags(flags)
	addViewFlags(flags, &s.View)
	addInteractionFlags(flags, &s.Interaction)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Value = rememberedFlag{flag.Value, flag.Name, s}
		all.AddFlag(flag)
	})
}

func (s *specFlags) addSplitFlags(flags *pflag.FlagSet) {
	flags.VarP(flagtype.OptionalInt(&s.Tasks), "tasks", "n", "how many tasks to run (default 1)")
	flags.Var(flagtype.Text("FILE", &s.EachLine), "each-line", "run a task for each line of a file, or of stdin for -; {} stands for the line")
	flags.BoolVar(&s.Null, "null", false, "the lines of --each-line end in NUL, as find -print0 writes them")
	flags.Var(flagtype.Text("FILE", &s.EachRow), "each-row", "run a task for each row of a CSV or TSV file with a header; {column} stands for a cell")
	flags.Var(flagtype.Func("A:B", func(text string) error {
		s.Range = new(batch.KeyRange)
		return s.Range.UnmarshalText([]byte(text))
	}), "range", "cut the keys from A up to B into -n slices; {start} and {end} stand for a slice")
	flags.IntVar(&s.MaxParallel, "max-parallel", 0, "run at most `N` tasks at once")
	flags.BoolVar(&s.Gang, "gang", false, "start all tasks together, and tell each its rank and its peers")
	flags.StringVar(&s.Name, "name", "", "a `NAME` that every user can see (default: the program's)")
}

func (s *specFlags) addSizeFlags(flags *pflag.FlagSet) {
	flags.Float64Var(&s.Vcores, "vcores", s.Vcores, "`N` cores for each task, such as 4 or 0.5")
	flags.Var(flagtype.Func("SIZE", func(text string) error {
		s.Memory = new(batch.Memory)
		return s.Memory.UnmarshalText([]byte(text))
	}), "memory", "memory for each task (default 1Gi)")
	flags.Float64Var(&s.GPUs, "gpus", 0, "`N` GPUs for each task, or a fraction of one")
	flags.Var(flagtype.Func("NAME=N", func(text string) error {
		name, amount, _ := strings.Cut(text, "=")
		milli, err := resource.ParseCount(amount)
		s.Resources = withEntry(s.Resources, name, resource.Count(milli))
		return err
	}), "resource", "some of another resource for each task (repeatable)")
	flags.Var(flagtype.Duration(&s.Time), "time", "stop each task after this long; short tasks may start sooner")
	flags.BoolVar(&s.Pin, "pin", false, "keep each task on cores that no other pinned task has")
	flags.Var(flagtype.Func("NAME@DURATION", func(text string) error {
		s.Signal = new(batch.Signal)
		return s.Signal.UnmarshalText([]byte(text))
	}), "signal", "signal a task this long before its time limit, a preemption or a drain stops it, as in USR1@5m")
	flags.Var(flagtype.Func("DURATION", func(text string) error {
		s.Grace = new(time.Duration)
		return flagtype.Duration(s.Grace).Set(text)
	}), "grace", "how long a task has from TERM to KILL (default: the node's)")
}

func (s *specFlags) addPlaceFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.Queue, "queue", "", "the `QUEUE` to run in")
	flags.Var(flagtype.OptionalInt(&s.Priority), "priority", "the job's priority in its queue; higher goes first")
	flags.StringVar(&s.Partition, "partition", "", "run in the node partition of this `NAME`")
	flags.Var(flagtype.Func("NAME[=VALUE]", func(text string) error {
		name, value, _ := strings.Cut(text, "=")
		s.Labels = withEntry(s.Labels, name, value)
		return nil
	}), "label", "run only on nodes with this attribute (repeatable)")
	flags.Var(flagtype.Words("NAME", &s.Nodes), "node", "prefer this node (repeatable)")
	flags.Var(flagtype.Words("NAME", &s.Racks), "rack", "prefer this rack (repeatable)")
	flags.BoolVar(&s.Strict, "strict", false, "never go beyond --node and --rack")
	flags.BoolVar(&s.Spread, "spread", false, "prefer the emptiest nodes")
	flags.BoolVar(&s.Pack, "pack", false, "prefer the fullest nodes")
	flags.IntVar(&s.MaxPerNode, "max-per-node", 0, "run at most `N` tasks on one node at once")
}

func (s *specFlags) addDataFlags(flags *pflag.FlagSet) {
	flags.Var(flagtype.List("PATH", &s.Files), "file", "give each task a copy of this file or directory (repeatable)")
	flags.Var(flagtype.List("PATH", &s.Archives), "archive", "unpack this tar, tar.gz or zip in each task's directory (repeatable)")
	flags.Var(flagtype.List("PATH", &s.Shared), "share", "like --file, but a node's tasks share one read-only copy (repeatable)")
	flags.Var(flagtype.List("PATH", &s.SharedArchives), "share-archive", "unpack this once on each node, as a read-only directory named after it (repeatable)")
	flags.Var(flagtype.List("GLOB", &s.Collect), "collect", "make the files that match each task's results; {index} is its index (repeatable)")
	flags.BoolVar(&s.NoCollect, "no-collect", false, "throw away what a task writes in a directory of its own")
	flags.Var(flagtype.Func("NAME[=VALUE]", func(text string) error {
		if name, value, stated := strings.Cut(text, "="); stated {
			s.Env = withEntry(s.Env, name, value)
		} else {
			s.PassEnv = append(s.PassEnv, name)
			delete(s.Env, name)
		}
		return nil
	}), "env", "set a variable for the tasks, or pass on yours (repeatable)")
	flags.BoolVar(&s.EnvAll, "env-all", false, "pass on all your variables, secrets included")
}

func (s *specFlags) addFailureFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.Retries, "retries", 0, "run a task that fails up to `N` more times")
	flags.BoolVar(&s.NoRerun, "no-rerun", false, "count a task that was lost or preempted as failed, instead of running it again")
	flags.BoolVar(&s.FailFast, "fail-fast", false, "stop the job when a task has failed for good")
	flags.Var(flagtype.Memory((*int64)(&s.MaxMemory)), "max-memory", "double the memory of tasks that run out, up to this")
}

func addViewFlags(flags *pflag.FlagSet, view *batch.View) {
	flags.StringVar(&view.Output, "output", "", "put each task's results into `DIR`/INDEX/")
	flags.BoolVar(&view.ExitCode, "exit-code", false, "if the job's one task fails, exit with its code")
	addLayoutFlags(flags, view)
}

func addLayoutFlags(flags *pflag.FlagSet, view *batch.View) {
	flags.BoolVar(&view.Prefix, "prefix", false, "put the task's index before each line")
	flags.BoolVar(&view.KeepOrder, "keep-order", false, "print output in the order of the tasks")
}

func withEntry[V any](entries map[string]V, name string, value V) map[string]V {
	if entries == nil {
		entries = map[string]V{}
	}
	entries[name] = value
	return entries
}
