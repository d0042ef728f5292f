package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes   = 1 << 30 // once unpacked
	gzipMagic  = "\x1f\x8b"
	formatPeek = 4096
)

// Read reads a trace in the Standard Workload Format or in SLS JSON. Either may be gzipped.
func Read(from io.Reader) (*Trace, error) {
	raw := bufio.NewReader(from)
	limited := &io.LimitedReader{R: raw, N: maxBytes + 1}
	if magic, _ := raw.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, err
		}
		limited.R = unpacked
	}
	text := bufio.NewReaderSize(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)), formatPeek)
	start, _ := text.Peek(formatPeek) // a failure comes back with the next read

	t, read := new(Trace), readSWF
	start = bytes.TrimSpace(start)
	switch {
	case bytes.HasPrefix(start, []byte("{")):
		read = readSLS
	case bytes.HasPrefix(start, []byte("[")):
		read = readSLSList
	}
	switch err := read(text, t); {
	case limited.N == 0:
		return nil, fmt.Errorf("the trace is above the limit of %d GiB: replay a part of it", maxBytes>>30)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is cut short: copy it again")
	case err != nil:
		return nil, err
	case len(t.Jobs) > 0:
		return t, nil
	case len(t.Unusable) > 0:
		return nil, fmt.Errorf("no row is a usable job in the Standard Workload Format or SLS JSON; %s: %s",
			t.Unusable[0].Names[0], t.Unusable[0].Reason)
	}
	return nil, errors.New("it holds no jobs")
}

// numbers converts the fields of one row, and remembers the first that is wrong.
type numbers struct{ fault error }

func (n *numbers) fail(format string, args ...any) {
	n.fault = cmp.Or(n.fault, fmt.Errorf(format, args...))
}

// read returns a number up to most, or -1 for one that is absent or negative.
func (n *numbers) read(name, text string, most float64) float64 {
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "":
	case err != nil || math.IsNaN(value):
		n.fail("%s is %.30q, which is not a number", name, text)
	case value > most:
		n.fail("%s is above the limit of %.0f", name, most)
	case value >= 0:
		return value
	}
	return -1
}

// whole is read for a count.
func (n *numbers) whole(name, text string, most int) int {
	value := n.read(name, text, float64(most))
	if value != math.Trunc(value) {
		n.fail("%s is %.30q, which is not a whole number", name, text)
	}
	return int(value)
}

// span is read for a length of time. It is negative if that is not known.
func (n *numbers) span(name, text string, unit, most time.Duration) time.Duration {
	millis := n.read(name, text, float64(most/unit)) * float64(unit/time.Millisecond)
	return time.Duration(math.Round(millis)) * time.Millisecond
}
