package contain

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/shirou/gopsutil/v4/process"
)

type member struct{ pid, parent int }

// family is a set of processes that includes all those of the containers.
type family interface {
	// members lists parents before their children.
	members() []member
	// closed reports whether every member belongs to some container.
	closed() bool
	// mayHaveOrphans is false only if no process has outlived its parent.
	mayHaveOrphans() bool
}

// everyone is the family of all processes on the machine.
type everyone struct{}

func (everyone) closed() bool { return false }

func (everyone) mayHaveOrphans() bool { return true }

func (everyone) members() []member {
	pids, _ := process.Pids()
	parents := map[int]int{}
	for _, pid := range pids {
		if parent, err := handle(int(pid)).Ppid(); err == nil && int(pid) != os.Getpid() {
			parents[int(pid)] = int(parent)
		}
	}
	ordered := make([]member, 0, len(parents))
	var place func(pid int)
	place = func(pid int) {
		if parent, waiting := parents[pid]; waiting {
			delete(parents, pid)
			place(parent)
			ordered = append(ordered, member{pid: pid, parent: parent})
		}
	}
	for _, pid := range pids {
		place(int(pid))
	}
	return ordered
}

func handle(pid int) *process.Process { return &process.Process{Pid: int32(pid)} }

func environment(pid int) []string {
	entries, _ := handle(pid).Environ() // another user's cannot be read
	return entries
}

func isAlive(pid int) bool {
	states, err := handle(pid).Status()
	return err == nil && !slices.Contains(states, process.Zombie)
}

// WorkerName is what the agent calls the processes that work on users' directories for it.
const WorkerName = "bobbin-errands"

// Names returns the names of the processes' programs, sorted and each once.
func Names(pids []int) (names []string) {
	for _, pid := range pids {
		if name, err := handle(pid).Name(); err == nil && isAlive(pid) {
			names = append(names, strings.Map(printable, name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return unicode.ReplacementChar
}

// marked lists the processes that carry one of the markers, and their descendants.
func marked(markers []string) []int {
	isMarker := map[string]bool{}
	for _, marker := range markers {
		isMarker[marker] = true
	}
	var pids []int
	found := map[int]bool{}
	for _, m := range (everyone{}).members() {
		found[m.pid] = found[m.parent] || slices.ContainsFunc(environment(m.pid), func(entry string) bool { return isMarker[entry] })
		if found[m.pid] && isAlive(m.pid) {
			pids = append(pids, m.pid)
		}
	}
	return pids
}
