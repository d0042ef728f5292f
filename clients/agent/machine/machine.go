// Package machine finds out what a node has to offer, and whether it is fit to run containers.
package machine

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/mem"

	"github.com/bobbin-cluster/bobbin/clients/agent/contain"
	"github.com/bobbin-cluster/bobbin/core/resource"
)

const gpuTimeout = 30 * time.Second

// Size returns the cores and memory that this process may use: the machine's, or less where
// its CPU affinity or a cgroup says so.
func Size() (resource.Amounts, error) {
	memory, err := mem.VirtualMemory()
	if err != nil {
		return resource.Amounts{}, fmt.Errorf("cannot tell how much memory there is, so state it with --memory: %w", err)
	}
	limits := contain.OwnLimits()
	return resource.Amounts{
		MemoryMiB:  capped(int64(memory.Total/contain.MiB), limits.MemoryMiB),
		MilliCores: capped(int64(runtime.NumCPU())*resource.Unit, limits.MilliCores),
	}, nil
}

func capped(amount, limit int64) int64 {
	if limit > 0 {
		return min(amount, limit)
	}
	return amount
}

// GPUs returns the UUIDs of the NVIDIA cards, which unlike their indexes mean the same to every
// program. With visible, a value of CUDA_VISIBLE_DEVICES, it returns only the cards named there.
func GPUs(ctx context.Context, visible *string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gpuTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("nvidia-smi: %w: %.300s", err, strings.TrimSpace(string(output)))
	}
	return parseGPUs(string(output), visible), nil
}

func parseGPUs(listing string, visible *string) []string {
	var ids []string
	for _, card := range regexp.MustCompile(`(?m)^\s*(\d+)\s*,\s*(GPU-[\w-]+)\s*$`).FindAllStringSubmatch(listing, -1) {
		if index, uuid := card[1], card[2]; visible == nil || isNamed(*visible, index, uuid) {
			ids = append(ids, uuid)
		}
	}
	return ids
}

func isNamed(visible, index, uuid string) bool {
	for name := range strings.SplitSeq(visible, ",") {
		if name = strings.TrimSpace(name); name == index || strings.HasPrefix(name, "GPU-") && strings.HasPrefix(uuid, name) {
			return true
		}
	}
	return false
}
