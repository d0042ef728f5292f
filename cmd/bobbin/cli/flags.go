package cli

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/resource"
	"github.com/bobbin-cluster/bobbin/core/strictyaml"
)

// parsedFlag is a flag whose text is parsed into a variable. The variable's first value is the default.
type parsedFlag[T any] struct {
	into   *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (f parsedFlag[T]) Type() string { return f.kind }

// String is empty for the zero value, so that help shows no default for it.
func (f parsedFlag[T]) String() string {
	var zero T
	if text := f.format(*f.into); text != f.format(zero) {
		return text
	}
	return ""
}

func (f parsedFlag[T]) Set(text string) (err error) {
	*f.into, err = f.parse(text)
	return err
}

// memoryFlag reads a size such as 4Gi as mebibytes.
func memoryFlag(mib *int64) parsedFlag[int64] {
	return parsedFlag[int64]{mib, "SIZE", resource.ParseMemory, resource.FormatMemory}
}

// countFlag reads a count such as 0.5 as thousandths.
func countFlag(milli *int64) parsedFlag[int64] {
	return parsedFlag[int64]{milli, "N", resource.ParseCount, resource.FormatCount}
}

// resourcesFlag reads amounts such as memory=32Gi,vcores=32.
func resourcesFlag(amounts *resource.Amounts) parsedFlag[resource.Amounts] {
	return parsedFlag[resource.Amounts]{amounts, "NAME=N,...", resource.Parse, resource.Amounts.String}
}

// durationFlag reads a duration such as 90s, 1h30m or 7d.
func durationFlag(d *time.Duration) parsedFlag[time.Duration] {
	return parsedFlag[time.Duration]{d, "DURATION", strictyaml.ParseDuration, time.Duration.String}
}
