package contain

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontainers/cgroups"
)

// OwnLimits returns the limits of this process's cgroups. Zero is no limit.
func OwnLimits() Limits {
	if _, err := os.Stat(cgroupRoot); err != nil {
		return Limits{}
	}
	if cgroups.IsCgroup2UnifiedMode() {
		own, _ := ownV2()
		return Limits{MemoryMiB: lowest(own, v2MemoryMiB), MilliCores: lowest(own, v2MilliCores)}
	}
	memory, _ := cgroups.GetOwnCgroupPath("memory")
	cpu, _ := cgroups.GetOwnCgroupPath("cpu")
	return Limits{MemoryMiB: lowest(memory, v1MemoryMiB), MilliCores: lowest(cpu, v1MilliCores)}
}

// lowest returns the smallest limit of a cgroup and those above it.
func lowest(dir string, limitOf func(dir string) int64) int64 {
	var least int64
	for ; strings.HasPrefix(dir, cgroupRoot); dir = filepath.Dir(dir) {
		if limit := limitOf(dir); limit > 0 && (least == 0 || limit < least) {
			least = limit
		}
	}
	return least
}

func v1MemoryMiB(dir string) int64 { return parseNumber(readText(dir, "memory.limit_in_bytes")) / MiB }

func v2MemoryMiB(dir string) int64 { return parseNumber(readText(dir, "memory.max")) / MiB }

func v1MilliCores(dir string) int64 {
	return milliCores(readText(dir, "cpu.cfs_quota_us"), readText(dir, "cpu.cfs_period_us"))
}

func v2MilliCores(dir string) int64 {
	quota, period, _ := strings.Cut(readText(dir, "cpu.max"), " ")
	return milliCores(quota, period)
}

func milliCores(quota, period string) int64 {
	return parseNumber(quota) * 1000 / max(parseNumber(period), 1)
}
