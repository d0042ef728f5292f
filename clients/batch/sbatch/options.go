package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// option is how one of sbatch's is treated. One with none of these is read by a later step, together with others.
type option struct {
	isSwitch   bool // it takes no value from the next word
	isHarmless bool // it is ignored, with a note
	translate  func(s *Script, d directive) error
}

var options = map[string]option{
	"job-name":   {translate: as("name")},
	"partition":  {translate: as("partition")},
	"array":      {translate: (*Script).setArray},
	"time":       {translate: (*Script).setTime},
	"begin":      {translate: (*Script).setBegin},
	"dependency": {translate: (*Script).setDependencies},
	"signal":     {translate: (*Script).setSignal},
	"export":     {translate: (*Script).setExports},
	"constraint": {translate: (*Script).setConstraint},
	"nodelist":   {translate: (*Script).setNodeList},
	"exclude":    {translate: (*Script).setExcluded},
	"hold":       {isSwitch: true, translate: as("hold")},
	"no-requeue": {isSwitch: true, translate: as("no-rerun")},
	"requeue":    {isSwitch: true}, // as by default

	"nodes": {}, "ntasks": {}, "ntasks-per-node": {}, "cpus-per-task": {}, "cpus-per-gpu": {},
	"mem": {}, "mem-per-cpu": {}, "mem-per-gpu": {}, "gres": {}, "gpus": {}, "gpus-per-node": {}, "gpus-per-task": {},
	"output": {}, "error": {}, "input": {}, "open-mode": {}, "chdir": {},

	"exclusive": {isSwitch: true, translate: func(*Script, directive) error {
		return errors.New("no job is given whole nodes: ask for all of a node's cores with --cpus-per-task")
	}},

	"account": harmless, "qos": harmless, "comment": harmless, "wckey": harmless, "mail-type": harmless, "mail-user": harmless,
	"hint": harmless, "distribution": harmless, "threads-per-core": harmless, "ntasks-per-core": harmless, "mem-bind": harmless,
	"time-min": harmless, "switches": harmless, "profile": harmless, "acctg-freq": harmless, "kill-on-invalid-dep": harmless,
	"nice": harmlessSwitch, "oversubscribe": harmlessSwitch, "get-user-env": harmlessSwitch, "propagate": harmlessSwitch,
	"parsable": harmlessSwitch, "quiet": harmlessSwitch, "verbose": harmlessSwitch, "wait": harmlessSwitch,
}

var harmless, harmlessSwitch = option{isHarmless: true}, option{isHarmless: true, isSwitch: true}

func as(flag string) func(*Script, directive) error {
	return func(s *Script, d directive) error {
		s.set(d, flag, cmp.Or(d.value, "true"))
		return nil
	}
}

func (s *Script) translate() error {
	var ignored []string
	byLine := func(a, b directive) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.name, b.name)) }
	for _, d := range slices.SortedFunc(maps.Values(s.directives), byLine) {
		if o := options[d.name]; o.isHarmless {
			ignored = append(ignored, fmt.Sprintf("--%s (line %d)", d.name, d.line))
		} else if o.translate != nil {
			if err := o.translate(s, d); err != nil {
				return d.blame(err)
			}
		}
	}
	if len(ignored) > 0 {
		s.note("these have no effect here: %s", strings.Join(ignored, ", "))
	}
	return nil
}

func (s *Script) setArray(d directive) (err error) {
	if s.array, err = parseArray(d.value); err != nil {
		return err
	}
	if s.set(d, "tasks", s.array.last+1); s.array.count <= s.array.last {
		s.set(d, "only", s.array.list)
	}
	if s.array.atOnce > 0 {
		s.set(d, "max-parallel", s.array.atOnce)
	}
	return nil
}

func (s *Script) setTime(d directive) error {
	limit, err := parseTime(d.value)
	if limit > 0 {
		s.set(d, "time", limit)
	}
	return err
}

func (s *Script) setBegin(d directive) error {
	at, err := parseBegin(d.value, time.Now())
	s.set(d, "begin", at.Format(time.RFC3339))
	return err
}

func (s *Script) setDependencies(d directive) error {
	flags := map[string]string{"afterok": "after", "afterany": "after-any", "aftercorr": "after-each"}
	for dependency := range strings.SplitSeq(d.value, ",") {
		kind, jobs, _ := strings.Cut(dependency, ":")
		if flags[kind] == "" || jobs == "" || strings.ContainsAny(jobs, "?+") {
			return errors.New("only afterok:JOB, afterany:JOB and aftercorr:JOB are supported, joined by commas")
		}
		for job := range strings.SplitSeq(jobs, ":") {
			s.set(d, flags[kind], job)
		}
	}
	return nil
}

// setSignal spares the shell, as Slurm does without B:, unless the script shows that it expects the signal.
func (s *Script) setSignal(d directive) error {
	numbers := map[string]string{"1": "HUP", "2": "INT", "3": "QUIT", "10": "USR1", "12": "USR2", "14": "ALRM", "15": "TERM"}
	text, toShell := strings.CutPrefix(d.value, "B:")
	name, before, isTimed := strings.Cut(text, "@")
	value := cmp.Or(numbers[name], name)
	if isTimed {
		seconds, err := parseNumber(before, 0)
		if err != nil {
			return err
		}
		value += fmt.Sprintf("@%ds", seconds)
	}
	if _, line := s.commands.first("trap", "exec"); s.isShell() && !toShell && line == 0 {
		value = "children:" + value
	}
	s.set(d, "signal", value)
	return nil
}

func (s *Script) setExports(d directive) error {
	for entry := range strings.SplitSeq(d.value, ",") {
		switch strings.ToUpper(entry) {
		case "ALL":
			s.set(d, "env-all", true)
		case "NONE", "NIL":
		default:
			s.set(d, "env", entry)
		}
	}
	return nil
}

func (s *Script) setConstraint(d directive) error {
	if strings.ContainsAny(d.value, "|*[(") {
		return errors.New("only features that every node must have are supported: join them with &")
	}
	for feature := range strings.FieldsFuncSeq(d.value, func(c rune) bool { return c == '&' || c == ',' }) {
		s.set(d, "label", feature)
	}
	return nil
}

func (s *Script) setNodeList(d directive) error {
	s.set(d, "strict", true)
	return s.setHosts(d, "node")
}

func (s *Script) setExcluded(d directive) error { return s.setHosts(d, "exclude") }

func (s *Script) setHosts(d directive, flag string) error {
	hosts, err := parseHosts(d.value)
	for _, host := range hosts {
		s.set(d, flag, host)
	}
	return err
}
