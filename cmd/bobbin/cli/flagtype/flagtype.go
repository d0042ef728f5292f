// Package flagtype reads flags that hold sizes, durations, moments and lists.
package flagtype

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/bobbin-cluster/bobbin/cmd/bobbin/cli/render"
	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/strictyaml"
)

type value struct {
	kind string
	set  func(string) error
	text func() string
}

func (v value) Type() string          { return v.kind }
func (v value) String() string        { return v.text() }
func (v value) Set(text string) error { return v.set(text) }

// Func is a flag with no default to show, which calls set for each use.
func Func(kind string, set func(string) error) pflag.Value {
	return value{kind, set, func() string { return "" }}
}

// Parsed is a flag whose text is parsed into a variable. Help shows the variable's first value as the default, unless it is zero.
func Parsed[T any](into *T, kind string, parse func(string) (T, error), format func(T) string) pflag.Value {
	set := func(text string) (err error) {
		*into, err = parse(text)
		return err
	}
	return value{kind, set, func() string {
		if text := format(*into); text != format(*new(T)) {
			return text
		}
		return ""
	}}
}

// Memory reads a size such as 4Gi as mebibytes.
func Memory(mib *int64) pflag.Value {
	return Parsed(mib, "SIZE", resource.ParseMemory, resource.FormatMemory)
}

// Count reads a count such as 0.5 as thousandths.
func Count(milli *int64) pflag.Value {
	return Parsed(milli, "N", resource.ParseCount, resource.FormatCount)
}

// Resources reads amounts such as memory=32Gi,vcores=32.
func Resources(amounts *resource.Amounts) pflag.Value {
	return Parsed(amounts, "NAME=N,...", resource.Parse, resource.Amounts.String)
}

// Duration reads a duration such as 90s, 1h30m or 7d.
func Duration(d *time.Duration) pflag.Value {
	return Parsed(d, "DURATION", strictyaml.ParseDuration, time.Duration.String)
}

// Moment reads how long ago something was, or its local date and time.
func Moment(moment **time.Time) pflag.Value {
	return Parsed(moment, "WHEN", parseMoment, func(t *time.Time) string { return render.LocalTime(*cmp.Or(t, new(time.Time))) })
}

func parseMoment(text string) (*time.Time, error) {
	if ago, err := strictyaml.ParseDuration(text); err == nil {
		return new(time.Now().Add(-ago)), nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return &moment, nil
		}
	}
	return nil, fmt.Errorf("write a duration such as 7d, or a time such as 2026-01-31 or %q", "2026-01-31 08:00")
}

var errEmpty = errors.New("it is empty")

// Text reads a value that may not be empty.
func Text(kind string, into *string) pflag.Value {
	return Func(kind, func(text string) error {
		if *into = text; text == "" {
			return errEmpty
		}
		return nil
	})
}

// OptionalInt reads a whole number, and leaves nil if it is not given.
func OptionalInt(into **int) pflag.Value {
	return Func("N", func(text string) error {
		n, err := strconv.Atoi(text)
		if *into = &n; err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		return nil
	})
}

// List appends each of its values.
func List(kind string, list *[]string) pflag.Value {
	return Func(kind, func(text string) error {
		if *list = append(*list, text); text == "" {
			return errEmpty
		}
		return nil
	})
}

// Words is a List of names, which may also be joined by commas.
func Words(kind string, list *[]string) pflag.Value {
	return Func(kind, func(text string) (err error) {
		for word := range strings.SplitSeq(text, ",") {
			err = cmp.Or(err, List(kind, list).Set(strings.TrimSpace(word)))
		}
		return err
	})
}
