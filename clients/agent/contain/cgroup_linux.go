package contain

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/opencontainers/cgroups"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

const (
	// A new cgroup costs as much as a short task, so one that never held more than reusableBytes
	// is used again. That much of an earlier container's peak can show in a later one's.
	reusableBytes = 4 * MiB
	maxIdleGroups = 64
	// Below this the kernel could not finish starting a process.
	minMemoryMiB = 4
)

// hierarchy is a cgroup of either version that holds one cgroup for each container.
type hierarchy interface {
	Kind() api.Containment
	Cgroups() []string
	create(name string) (group, error)
	remove() error
}

// group is one container's cgroup.
type group interface {
	fork(path string, argv []string, attr *syscall.ProcAttr) (int, error)
	// setLimits returns errOverLimit if more memory than the new limit is in use.
	setLimits(Limits) error
	fence(rules *cgroups.Resources) error
	Processes() []int
	exists() bool
	// memory returns the bytes that the kernel cannot drop, and those of cached files, which it can.
	memory() (held, cached int64)
	// peak includes cached files. It is zero where the kernel keeps none.
	peak() int64
	oomKills() int64
	cpu() time.Duration
	remove() error
}

var errOverLimit = errors.New("more memory is in use than the limit allows")

type cgroupHost struct {
	hierarchy

	mu      sync.Mutex
	idle    []*cgroupBox
	created int
}

type cgroupBox struct {
	group
	host      *cgroupHost
	limits    Limits
	cpuBefore time.Duration
	usage     Usage
	// mostCached is the most cached files that a sample has seen.
	mostCached int64
	// denied are the devices that are to be fenced off, and fenced those that are.
	denied, fenced []Device
}

func newCgroupHost() (Host, error) {
	if _, err := os.Stat(cgroupRoot); err != nil {
		return nil, err
	}
	open, name := openV1, "bobbin-"+strings.ToLower(rand.Text()[:10])
	if cgroups.IsCgroup2UnifiedMode() {
		open = openV2
	}
	h, err := open(name)
	if err != nil {
		return nil, err
	}
	// A first box shows that the controllers work, and is ready for the first container.
	host := &cgroupHost{hierarchy: h}
	box, err := host.Open("", Limits{MemoryMiB: 1024, Processes: 1024})
	if err != nil {
		return nil, errors.Join(err, host.Close())
	}
	host.keep(box.(*cgroupBox))
	return host, nil
}

func (h *cgroupHost) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, box := range h.idle {
		_ = box.remove() // what remains makes the hierarchy's removal fail
	}
	h.idle = nil
	return h.remove()
}

func (h *cgroupHost) Open(_ string, limits Limits) (Box, error) {
	box, err := h.take()
	if err != nil {
		return nil, fmt.Errorf("create a cgroup: %w", err)
	}
	if err := box.SetLimits(limits); err != nil {
		return nil, errors.Join(err, box.remove())
	}
	return box, nil
}

func (h *cgroupHost) take() (*cgroupBox, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if last := len(h.idle) - 1; last >= 0 {
		box := h.idle[last]
		h.idle = h.idle[:last]
		return box, nil
	}
	g, err := h.create()
	return &cgroupBox{group: g, host: h}, err
}

// create needs the lock.
func (h *cgroupHost) create() (group, error) {
	h.created++
	return h.hierarchy.create(strconv.Itoa(h.created))
}

func (h *cgroupHost) keep(box *cgroupBox) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.idle) == maxIdleGroups {
		return false
	}
	h.idle = append(h.idle, box)
	return true
}

func (b *cgroupBox) Fork(path string, argv []string, attr *syscall.ProcAttr) (int, error) {
	if err := cmp.Or(b.SetLimits(b.limits), b.raiseFence()); err != nil {
		return 0, errors.New(err.Error()) // the errno is not about the command
	}
	return b.fork(path, argv, attr)
}

// revive replaces a cgroup that was removed while it was empty, as systemd does below a unit that stops.
func (b *cgroupBox) revive() error {
	b.host.mu.Lock()
	defer b.host.mu.Unlock()
	g, err := b.host.create()
	if err != nil {
		return fmt.Errorf("create a cgroup: %w", err)
	}
	_ = b.remove() // only its files are left to close
	*b = cgroupBox{group: g, host: b.host, denied: b.denied}
	return nil
}

func (b *cgroupBox) SetLimits(limits Limits) error {
	if limits.MemoryMiB > 0 {
		limits.MemoryMiB = max(limits.MemoryMiB, minMemoryMiB)
	}
	if !b.exists() {
		if err := b.revive(); err != nil {
			return err
		}
	}
	if limits == b.limits {
		return nil
	}
	b.limits = limits
	err := b.setLimits(limits)
	if errors.Is(err, errOverLimit) {
		b.usage.OutOfMemory = true
		return nil
	}
	return err
}

func (b *cgroupBox) Sample() Sample {
	held, cached := b.memory()
	b.usage.PeakBytes, b.mostCached = max(b.usage.PeakBytes, held), max(b.mostCached, cached)
	b.usage.OutOfMemory = b.usage.OutOfMemory || b.oomKills() > 0
	b.usage.CPU = max(b.usage.CPU, b.cpu()-b.cpuBefore)
	return Sample{Bytes: held, CPU: b.usage.CPU, OutOfMemory: b.usage.OutOfMemory}
}

func (b *cgroupBox) Close(reaped Usage) Usage {
	usage, peak, cpu := b.usage, b.peak(), b.cpu()
	usage.CPU = max(reaped.CPU, cpu-b.cpuBefore)
	usage.OutOfMemory = usage.OutOfMemory || b.oomKills() > 0
	switch {
	case peak == 0 && usage.OutOfMemory:
		usage.PeakBytes = max(usage.PeakBytes, b.limits.MemoryMiB*MiB)
	case peak == 0:
		usage.PeakBytes = max(usage.PeakBytes, reaped.PeakBytes)
	case peak <= reusableBytes || usage.OutOfMemory:
		usage.PeakBytes = peak
	default: // files that were only read or written are not memory that the container needed, even those that are gone by now
		_, cached := b.memory()
		cached = max(cached, b.mostCached, reaped.FileBytes)
		usage.PeakBytes = max(usage.PeakBytes, min(peak, reaped.PeakBytes), peak-cached)
	}
	b.usage, b.mostCached, b.cpuBefore, b.denied = Usage{}, 0, cpu, nil
	if peak == 0 || peak > reusableBytes || usage.OutOfMemory || !b.host.keep(b) {
		_ = b.remove() // what remains goes with the hierarchy
	}
	return usage
}

// cpuShares is 1024 for each vcore. A master with no vcores still has tasks waiting on it, so it counts as one.
func cpuShares(milliCores int64) int64 {
	const perCore, fewest, most = 1024, 2, 262144
	if milliCores == 0 {
		return perCore
	}
	return min(max(milliCores*perCore/1000, fewest), most)
}

// pidsBelow lists a cgroup's processes, nested cgroups' included, but never the caller.
func pidsBelow(dir string) []int {
	pids, _ := cgroups.GetAllPids(dir) // a nested cgroup may vanish meanwhile
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == os.Getpid() || pid == 0 })
}

func sweepCgroups(dirs []string) error {
	for _, dir := range dirs {
		Kill(func() []int { return pidsBelow(dir) })
	}
	return removeCgroups(dirs)
}

func ensureCgroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func removeCgroups(dirs []string) error {
	var errs []error
	for _, dir := range dirs {
		errs = append(errs, cgroups.RemovePath(dir))
	}
	return errors.Join(errs...)
}

func readText(dir, file string) string {
	text, _ := cgroups.ReadFile(dir, file) // not every kernel has every file
	return strings.TrimSpace(text)
}

func parseNumber(text string) int64 {
	number, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // "max" is zero, which is no limit
	return number
}

func writeNumber(dir, file string, number int64) error {
	return cgroups.WriteFile(dir, file, strconv.FormatInt(number, 10))
}

// ifSupported forgives the absence of a control file.
func ifSupported(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// KeepOpen opens a file that is to stay open for long, such as a cgroup's. Go's poller takes none of its events.
func KeepOpen(path string, flags int) (*os.File, error) {
	fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(MoveUp(fd)), path), nil
}

// gauge is a short control file that stays open, because it is read for every container.
type gauge struct{ file *os.File }

func openGauge(dir, file string) gauge {
	f, _ := KeepOpen(filepath.Join(dir, file), os.O_RDONLY) // an absent one reads as empty
	return gauge{f}
}

func (g gauge) text() string {
	var buffer [512]byte
	n, _ := syscall.Pread(int(g.file.Fd()), buffer[:], 0)
	return string(buffer[:max(n, 0)])
}

func closeGauges(gauges ...gauge) {
	for _, g := range gauges {
		_ = g.file.Close()
	}
}
