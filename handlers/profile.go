package handlers

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"runtime/pprof"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

const defaultProfileSeconds = 10

// GetProfile takes a profile of this process.
func (*Server) GetProfile(ctx context.Context, r GetProfileRequestObject) (_ GetProfileResponseObject, err error) {
	var profile bytes.Buffer
	if r.Profile == api.GetProfileParamsProfileProfile {
		err = profileCPU(ctx, &profile, time.Duration(cmp.Or(api.OrZero(r.Params.Seconds), defaultProfileSeconds))*time.Second)
	} else {
		err = pprof.Lookup(string(r.Profile)).WriteTo(&profile, 0)
	}
	return GetProfile200ApplicationOctetStreamResponse{Body: &profile, ContentLength: int64(profile.Len())}, err
}

func profileCPU(ctx context.Context, to io.Writer, period time.Duration) error {
	if pprof.StartCPUProfile(to) != nil {
		return refusal.Conflict.New("profile_in_progress", "the CPU is already being profiled: try again when that is done")
	}
	defer pprof.StopCPUProfile()
	select {
	case <-time.After(period):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
