//go:build unix

package pretend

import "github.com/bobbin-cluster/bobbin/clients/rlimit"

func descriptorLimit() int64 { return int64(min(rlimit.Get("nofile").Cur, 1<<31)) }
