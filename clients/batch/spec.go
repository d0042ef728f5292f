package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/strictyaml"
)

const (
	defaultMemory = Memory(1024)
	maxRetries    = 1000
	maxPriority   = 1_000_000
)

// Memory is a size in mebibytes that is written with a unit, such as 512Mi.
type Memory int64

// UnmarshalText reads a size with its unit.
func (m *Memory) UnmarshalText(text []byte) error {
	mib, err := resource.ParseMemory(string(text))
	*m = Memory(mib)
	return err
}

// MarshalText writes the size with its unit.
func (m Memory) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Memory) String() string { return resource.FormatMemory(int64(m)) }

// Spec is a job as its user states it, in flags or in a file.
type Spec struct {
	Name    string   `yaml:"name"`
	Command []string `yaml:"command"`
	// With a Script, the command is at first only its arguments.
	Script string `yaml:"script"`

	Tasks       *int      `yaml:"tasks"`
	EachLine    string    `yaml:"eachLine"`
	Null        bool      `yaml:"null"`
	EachRow     string    `yaml:"eachRow"`
	Range       *KeyRange `yaml:"range"`
	MaxParallel int       `yaml:"maxParallel"`
	Gang        bool      `yaml:"gang"`

	Vcores    float64            `yaml:"vcores"`
	Memory    *Memory            `yaml:"memory"`
	GPUs      float64            `yaml:"gpus"`
	Resources map[string]float64 `yaml:"resources"`
	Time      time.Duration      `yaml:"time"`

	Queue      string            `yaml:"queue"`
	Priority   *int              `yaml:"priority"`
	After      []string          `yaml:"after"`
	Partition  string            `yaml:"partition"`
	Labels     map[string]string `yaml:"labels"`
	Nodes      []string          `yaml:"nodes"`
	Racks      []string          `yaml:"racks"`
	Strict     bool              `yaml:"strict"`
	Spread     bool              `yaml:"spread"`
	Pack       bool              `yaml:"pack"`
	MaxPerNode int               `yaml:"maxPerNode"`

	Image  string   `yaml:"image"`
	Mounts []string `yaml:"mounts"`
	Arch   string   `yaml:"arch"`

	Files          []string          `yaml:"files"`
	Archives       []string          `yaml:"archives"`
	Shared         []string          `yaml:"shared"`
	SharedArchives []string          `yaml:"sharedArchives"`
	Collect        []string          `yaml:"collect"`
	NoCollect      bool              `yaml:"noCollect"`
	Env            map[string]string `yaml:"env"`
	PassEnv        []string          `yaml:"passEnv"`
	EnvAll         bool              `yaml:"envAll"`

	Process     `yaml:",inline"`
	Order       `yaml:",inline"`
	Policy      `yaml:",inline"`
	View        `yaml:",inline"`
	Interaction `yaml:",inline"`
}

// View is how a job is watched.
type View struct {
	Prefix    bool   `yaml:"prefix"`
	KeepOrder bool   `yaml:"keepOrder"`
	Output    string `yaml:"output"`
	ExitCode  bool   `yaml:"exitCode"`
}

// NewSpec returns a spec that holds the defaults.
func NewSpec() *Spec { return &Spec{Vcores: 1} }

func (s *Spec) memory() Memory { return *cmp.Or(s.Memory, new(defaultMemory)) }

// ParseSpec reads a job file.
func ParseSpec(text []byte) (*Spec, error) {
	spec := NewSpec()
	return spec, strictyaml.Decode(text, spec)
}

// Check refuses a spec that cannot run or that contradicts itself.
func (s *Spec) Check() error {
	return cmp.Or(
		s.checkCommand(), checkPatterns(s.Collect), s.checkNumbers(), s.checkSplit(), s.checkImage(),
		s.checkCombinations(), s.checkOrder(), s.checkProcess(), s.checkInteraction())
}

func (s *Spec) checkCommand() error {
	if len(s.Command) == 0 || s.Command[0] == "" {
		return errors.New("there is no command to run: put it after --, as in `bobbin run -n 4 -- hostname`, or in the job file as `command: [hostname]`")
	}
	for i, word := range s.Command {
		if !IsText(word) {
			return fmt.Errorf("word %d of the command is not UTF-8 text", i+1)
		}
	}
	for name, value := range s.Env {
		if name == "" || strings.Contains(name, "=") || !IsText(name) || !IsText(value) {
			return fmt.Errorf("the variable %q needs a name without = and a value of UTF-8 text", name)
		}
	}
	return nil
}

// IsText reports whether the API and a process can both carry text unchanged.
func IsText(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }

func (s *Spec) checkNumbers() error {
	type bounded struct {
		flag             string
		value, low, high float64
	}
	numbers := []bounded{
		{"--max-parallel", float64(s.MaxParallel), 0, MaxTasks},
		{"--max-per-node", float64(s.MaxPerNode), 0, MaxTasks},
		{"--retries", float64(s.Retries), 0, maxRetries},
		{"--vcores", s.Vcores, 0, resource.MaxCount},
		{"--gpus", s.GPUs, 0, resource.MaxCount},
	}
	if s.Tasks != nil {
		numbers = append(numbers, bounded{"-n", float64(*s.Tasks), 1, MaxTasks})
	}
	if s.Priority != nil {
		numbers = append(numbers, bounded{"--priority", float64(*s.Priority), -maxPriority, maxPriority})
	}
	for name, count := range s.Resources {
		if err := resource.CheckName(name); err != nil {
			return err
		}
		numbers = append(numbers, bounded{"--resource " + name, count, 0, resource.MaxCount})
	}
	for _, n := range numbers {
		if inside := n.value >= n.low && n.value <= n.high; !inside {
			return fmt.Errorf("%s is %.15g: choose a number from %.0f to %.0f", n.flag, n.value, n.low, n.high)
		}
	}
	return nil
}

func (s *Spec) checkSplit() error {
	switch flag, input := s.Input(); {
	case s.EachLine != "" && s.EachRow != "":
		return errors.New("choose --each-line or --each-row, not both")
	case s.Null && s.EachLine == "":
		return errors.New("--null says how the names of --each-line end: add --each-line FILE, or --each-line - for stdin")
	case input != "" && (s.Tasks != nil || s.Range != nil):
		return fmt.Errorf("%s makes one task for each %s, so leave out -n and --range; --max-parallel limits how many run at once", flag, strings.TrimPrefix(flag, "--each-"))
	case s.Range == nil:
		return nil
	case s.Tasks == nil && s.Range.keys().Cmp(big.NewInt(MaxTasks)) > 0:
		return fmt.Errorf("the range has %s keys, and the limit is %d tasks: cut it into slices with -n", s.Range.keys(), MaxTasks)
	case s.Tasks != nil && s.Range.keys().Cmp(big.NewInt(int64(*s.Tasks))) < 0:
		return fmt.Errorf("the range has %s keys, too few for %d slices: lower -n", s.Range.keys(), *s.Tasks)
	}
	return nil
}

func (s *Spec) checkCombinations() error {
	switch {
	case s.Gang && s.MaxParallel != 0:
		return errors.New("--gang runs every task at once, so leave out --max-parallel")
	case s.Spread && s.Pack:
		return errors.New("choose --spread or --pack, not both")
	case s.Strict && len(s.Nodes)+len(s.Racks) == 0:
		return errors.New("--strict keeps tasks on the nodes of --node or --rack: name some")
	case s.MaxMemory != 0 && s.MaxMemory < s.memory():
		return fmt.Errorf("--max-memory %s is below --memory %s, which tasks start with: raise the one or lower the other", s.MaxMemory, s.memory())
	case s.NoCollect && len(s.Collect) > 0:
		return errors.New("choose --collect or --no-collect, not both")
	case s.Output != "" && len(s.Collect) == 0 && (s.NoCollect || len(s.Files)+len(s.Archives)+len(s.Shared)+len(s.SharedArchives) == 0):
		return errors.New("--output is the directory for the files that --collect matches: add --collect GLOB, or redirect stdout to save what tasks print")
	}
	return nil
}

// Input returns the file that has a line or a row for each task, if there is one, and the flag that names it.
func (s *Spec) Input() (flag, path string) {
	if s.EachRow != "" {
		return "--each-row", s.EachRow
	}
	return "--each-line", s.EachLine
}

// TaskCount returns the number of tasks of a checked spec without an Input.
func (s *Spec) TaskCount() int {
	switch {
	case s.Tasks != nil:
		return *s.Tasks
	case s.Range != nil:
		return int(s.Range.keys().Int64())
	}
	return 1
}

// PublicName returns the application's name, which every user can see. By default it is
// the program's alone, because arguments may be secret.
func (s *Spec) PublicName() string {
	return cmp.Or(s.Name, fmt.Sprintf("%.200s", filepath.Base(s.Command[0])))
}

// Ask returns the size and placement of a task.
func (s *Spec) Ask() api.Ask {
	custom := map[string]float64{}
	maps.Copy(custom, s.Resources)
	if s.GPUs > 0 {
		custom[resource.GPU] = s.GPUs
	}
	return api.Ask{
		Resources:   api.Resources{MemoryMiB: int64(s.memory()), Vcores: s.Vcores, Custom: custom},
		Gang:        s.Gang,
		TimeLimitMs: (s.Time + time.Millisecond - 1).Milliseconds(),
		Placement:   s.placement(),
	}
}

func (s *Spec) placement() api.Placement {
	p := api.Placement{Partition: s.Partition, Nodes: s.Nodes, Racks: s.Racks, Strict: s.Strict}
	if s.Spread {
		p.Strategy = api.StrategySPREAD
	} else if s.Pack {
		p.Strategy = api.StrategyPACK
	}
	var rules []api.Constraint
	if s.MaxPerNode > 0 {
		p.Tags = []string{"task"}
		rules = append(rules, api.Constraint{Cardinality: &api.TagRule{Tags: p.Tags, Max: new(s.MaxPerNode)}})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		rule := &api.AttributeRule{Name: name}
		if s.Labels[name] != "" {
			rule.In = []string{s.Labels[name]}
		}
		rules = append(rules, api.Constraint{Attribute: rule})
	}
	if len(rules) > 0 {
		p.Constraint = &api.Constraint{And: rules}
	}
	return p
}
