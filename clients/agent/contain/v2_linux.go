package contain

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/opencontainers/cgroups"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// A cgroup cannot both hold processes and share out controllers, so the agent and the
	// supervisor move into this child of their own.
	daemonsGroup = "bobbin-daemons"
)

type v2Hierarchy struct {
	dir         string
	controllers []string
	restore     func() error // undoes what was changed in the agent's own cgroup
}

func ownV2() (string, error) {
	paths, err := cgroups.ParseCgroupFile("/proc/self/cgroup")
	dir := filepath.Join(cgroupRoot, paths[""])
	if filepath.Base(dir) == daemonsGroup {
		dir = filepath.Dir(dir)
	}
	return dir, err
}

func openV2(name string) (hierarchy, error) {
	own, err := ownV2()
	if err != nil {
		return nil, err
	}
	offered := strings.Fields(readText(own, "cgroup.controllers"))
	if !slices.Contains(offered, "memory") {
		return nil, withRemedy(fmt.Errorf("%s has no memory controller", own))
	}
	offered = slices.DeleteFunc(offered, func(c string) bool { return c != "memory" && c != "cpu" && c != "pids" })
	h, err := openV2Below(own, name, offered)
	return h, withRemedy(err)
}

// withRemedy says how systemd, where it runs, gives a program a cgroup of its own.
func withRemedy(err error) error {
	if _, absent := os.Stat("/run/systemd/system"); err == nil || absent != nil {
		return err
	}
	command := "systemd-run --scope -p Delegate=yes"
	if os.Geteuid() != 0 {
		command += " --user"
	}
	return fmt.Errorf("%w; for a cgroup of its own, put `%s` before the command, or Delegate=yes in its unit", err, command)
}

func openV2Below(own, name string, controllers []string) (hierarchy, error) {
	restore, err := delegate(own, controllers)
	if err != nil {
		return nil, err
	}
	h := &v2Hierarchy{dir: filepath.Join(own, name), controllers: controllers, restore: restore}
	if err := h.probe(); err != nil {
		return nil, errors.Join(err, h.remove())
	}
	return h, nil
}

// ensure makes the hierarchy, or brings it back after it was removed for being empty.
func (h *v2Hierarchy) ensure() error {
	if err := os.Mkdir(h.dir, 0o755); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := switchControllers(h.dir, "+", h.controllers); err != nil {
		return errors.Join(err, os.Remove(h.dir))
	}
	return nil
}

// probe checks that a process can be born inside a cgroup, which old kernels and some sandboxes refuse.
func (h *v2Hierarchy) probe() error {
	g, err := h.create("probe")
	if err != nil {
		return err
	}
	_, err = g.fork(os.DevNull+"/nothing", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{}})
	if !errors.Is(err, syscall.ENOTDIR) {
		return errors.Join(fmt.Errorf("start a process in a cgroup: %w", err), g.remove())
	}
	return g.remove()
}

// delegate makes the controllers available to the children of own.
func delegate(own string, controllers []string) (restore func() error, err error) {
	enabled := strings.Fields(readText(own, "cgroup.subtree_control"))
	missing := slices.DeleteFunc(slices.Clone(controllers), func(c string) bool { return slices.Contains(enabled, c) })
	nothing := func() error { return nil }
	if len(missing) == 0 {
		return nothing, nil
	}
	residents, err := cgroups.GetPids(own)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(residents, isStranger) {
		return nil, fmt.Errorf("other processes share the cgroup %s", own)
	}
	if len(residents) == 0 {
		return nothing, switchControllers(own, "+", missing)
	}
	leaf := filepath.Join(own, daemonsGroup)
	restore = func() error {
		pids, _ := cgroups.GetPids(leaf)
		return errors.Join(switchControllers(own, "-", missing), moveAll(pids, own), os.Remove(leaf))
	}
	if err := ensureCgroup(leaf); err != nil {
		return nil, err
	}
	if err := errors.Join(moveAll(residents, leaf), switchControllers(own, "+", missing)); err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}

// isStranger reports whether a process is neither the agent, this supervisor, nor a worker that a hung mount keeps from ending.
func isStranger(pid int) bool {
	if pid == os.Getpid() || pid == os.Getppid() {
		return false
	}
	args, err := handle(pid).CmdlineSlice()
	return err != nil || isAlive(pid) && !slices.Contains(args, WorkerName) // one that has begun to end has no name
}

func switchControllers(dir, sign string, controllers []string) error {
	if len(controllers) == 0 {
		return nil
	}
	return cgroups.WriteFile(dir, "cgroup.subtree_control", sign+strings.Join(controllers, " "+sign))
}

func moveAll(pids []int, dir string) error {
	var errs []error
	for _, pid := range pids {
		errs = append(errs, cgroups.WriteCgroupProc(dir, pid))
	}
	return errors.Join(errs...)
}

func (*v2Hierarchy) Kind() api.Containment { return api.ContainmentCGROUPV2 }

func (h *v2Hierarchy) Cgroups() []string { return []string{h.dir} }

func (h *v2Hierarchy) remove() error { return errors.Join(cgroups.RemovePath(h.dir), h.restore()) }

func (h *v2Hierarchy) create(name string) (group, error) {
	if err := h.ensure(); err != nil {
		return nil, err
	}
	dir := filepath.Join(h.dir, name)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	handle, err := KeepOpen(dir, os.O_RDONLY)
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &v2Group{
		dir: dir, handle: handle,
		events:       openGauge(dir, "cgroup.events"),
		memoryPeak:   openGauge(dir, "memory.peak"),
		memoryEvents: openGauge(dir, "memory.events"),
		cpuStat:      openGauge(dir, "cpu.stat"),
	}, nil
}

type v2Group struct {
	dir                                       string
	handle                                    *os.File
	events, memoryPeak, memoryEvents, cpuStat gauge
}

func (g *v2Group) fork(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, int(g.handle.Fd())
	return syscall.ForkExec(path, argv, attr)
}

func (g *v2Group) setLimits(limits Limits) error {
	memory, swap := "max", "max"
	if limits.MemoryMiB > 0 {
		memory, swap = strconv.FormatInt(limits.MemoryMiB*MiB, 10), "0"
	}
	const defaultWeight, defaultShares, maxWeight = 100, 1024, 10000
	weight := min(max(cpuShares(limits.MilliCores)*defaultWeight/defaultShares, 1), maxWeight)
	return errors.Join(
		cgroups.WriteFile(g.dir, "memory.max", memory),
		ifSupported(cgroups.WriteFile(g.dir, "memory.swap.max", swap)),
		ifSupported(writeNumber(g.dir, "memory.oom.group", 1)),
		ifSupported(writeNumber(g.dir, "cpu.weight", weight)),
		ifSupported(writeNumber(g.dir, "pids.max", limits.Processes)))
}

func (g *v2Group) exists() bool { return g.events.text() != "" }

func (g *v2Group) Processes() []int {
	if strings.HasPrefix(g.events.text(), "populated 0") {
		return nil
	}
	return pidsBelow(g.dir)
}

func (g *v2Group) memory() (held, cached int64) {
	stat := parseCounters(readText(g.dir, "memory.stat"))
	return stat["anon"] + stat["shmem"], stat["file"] - stat["shmem"]
}

func (g *v2Group) peak() int64 { return parseNumber(g.memoryPeak.text()) }

func (g *v2Group) oomKills() int64 { return parseCounters(g.memoryEvents.text())["oom_kill"] }

func (g *v2Group) cpu() time.Duration {
	return time.Duration(parseCounters(g.cpuStat.text())["usage_usec"]) * time.Microsecond
}

func (g *v2Group) remove() error {
	closeGauges(g.events, g.memoryPeak, g.memoryEvents, g.cpuStat)
	return errors.Join(g.handle.Close(), cgroups.RemovePath(g.dir))
}
