package contain

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/opencontainers/cgroups"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// v1Paths maps controllers to directories. Controllers that are mounted together share one.
type v1Paths map[string]string

func (p v1Paths) dirs() []string { return slices.Compact(slices.Sorted(maps.Values(p))) }

func (p v1Paths) makeChild(name string) (v1Paths, error) {
	child := v1Paths{}
	for controller, dir := range p {
		child[controller] = filepath.Join(dir, name)
	}
	for i, dir := range child.dirs() {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return nil, errors.Join(err, removeCgroups(child.dirs()[:i]))
		}
	}
	return child, nil
}

// doors are the open `tasks` files of one cgroup in every hierarchy.
type doors []*os.File

func (p v1Paths) openDoors() (doors, error) {
	var d doors
	for _, dir := range p.dirs() {
		file, err := KeepOpen(filepath.Join(dir, "tasks"), os.O_WRONLY)
		if err != nil {
			return nil, errors.Join(err, d.close())
		}
		d = append(d, file)
	}
	return d, nil
}

// enter moves the calling thread alone, which spares the kernel the lock that moving a process takes.
func (d doors) enter() error {
	for _, file := range d {
		if _, err := file.WriteString("0"); err != nil {
			return err
		}
	}
	return nil
}

func (d doors) close() error {
	var errs []error
	for _, file := range d {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

type v1Hierarchy struct {
	v1Paths
	home doors // the cgroups that this process lives in
	v1Fences
}

func openV1(name string) (hierarchy, error) {
	own := v1Paths{}
	for _, controller := range []string{"memory", "pids", "cpu", "cpuacct"} {
		dir, err := cgroups.GetOwnCgroupPath(controller)
		if err != nil {
			return nil, err
		}
		own[controller] = dir
	}
	home, err := own.openDoors()
	if err != nil {
		return nil, err
	}
	paths, err := own.makeChild(name)
	if err != nil {
		return nil, errors.Join(err, home.close())
	}
	return &v1Hierarchy{v1Paths: paths, home: home, v1Fences: openV1Fences(name)}, nil
}

// ensure brings back what was removed for being empty.
func (h *v1Hierarchy) ensure() error {
	for _, dir := range h.dirs() {
		if err := ensureCgroup(dir); err != nil {
			return err
		}
	}
	// Every container inherits this, so that none passes its limit by swapping.
	return writeNumber(h.v1Paths["memory"], "memory.swappiness", 0)
}

func (*v1Hierarchy) Kind() api.Containment { return api.ContainmentCGROUPV1 }

func (h *v1Hierarchy) Cgroups() []string {
	if h.fencesDir == "" {
		return h.dirs()
	}
	return append(h.dirs(), h.fencesDir)
}

func (h *v1Hierarchy) remove() error {
	return errors.Join(h.home.close(), h.unfenced.close(), removeCgroups(h.Cgroups()))
}

func (h *v1Hierarchy) create(name string) (group, error) {
	if err := h.ensure(); err != nil {
		return nil, err
	}
	paths, err := h.makeChild(name)
	if err != nil {
		return nil, err
	}
	inside, err := paths.openDoors()
	if err != nil {
		return nil, errors.Join(err, removeCgroups(paths.dirs()))
	}
	return &v1Group{
		paths: paths, inside: inside, home: h.home, v1Fences: h.v1Fences,
		count:    openGauge(paths["pids"], "pids.current"),
		maxUsage: openGauge(paths["memory"], "memory.max_usage_in_bytes"),
		oom:      openGauge(paths["memory"], "memory.oom_control"),
		cpuUsage: openGauge(paths["cpuacct"], "cpuacct.usage"),
	}, nil
}

type v1Group struct {
	v1Fences
	paths                          v1Paths
	inside, home                   doors
	count, maxUsage, oom, cpuUsage gauge
}

// fork steps into the cgroup and out again, so that the child is born inside it with no helper program.
func (g *v1Group) fork(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	defer func() {
		if err := g.home.enter(); err != nil {
			panic(fmt.Errorf("stuck in a container's cgroup: %w", err))
		}
	}()
	if err := g.inside.enter(); err != nil {
		return 0, fmt.Errorf("enter the container's cgroup: %v", err) //nolint:errorlint // the errno is not about the command
	}
	return syscall.ForkExec(path, argv, attr)
}

func (g *v1Group) setLimits(limits Limits) error {
	bytes := limits.MemoryMiB * MiB
	if bytes == 0 {
		bytes = -1
	}
	err := writeNumber(g.paths["memory"], "memory.limit_in_bytes", bytes)
	if errors.Is(err, syscall.EBUSY) {
		return errOverLimit
	}
	return errors.Join(err,
		writeNumber(g.paths["cpu"], "cpu.shares", cpuShares(limits.MilliCores)),
		writeNumber(g.paths["pids"], "pids.max", limits.Processes))
}

func (g *v1Group) exists() bool { return g.count.text() != "" }

func (g *v1Group) Processes() []int {
	if g.count.text() == "0\n" {
		return nil
	}
	return pidsBelow(g.paths["pids"])
}

func (g *v1Group) memory() (held, cached int64) {
	stat := parseCounters(readText(g.paths["memory"], "memory.stat"))
	return stat["total_rss"] + stat["total_shmem"], stat["total_cache"] - stat["total_shmem"]
}

func (g *v1Group) peak() int64 { return parseNumber(g.maxUsage.text()) }

func (g *v1Group) oomKills() int64 { return parseCounters(g.oom.text())["oom_kill"] }

func (g *v1Group) cpu() time.Duration { return time.Duration(parseNumber(g.cpuUsage.text())) }

func (g *v1Group) remove() error {
	closeGauges(g.count, g.maxUsage, g.oom, g.cpuUsage)
	return errors.Join(g.inside.close(), removeCgroups(g.paths.dirs()))
}
