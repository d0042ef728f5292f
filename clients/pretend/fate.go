package pretend

import (
	"strconv"
	"time"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// Forever is the life of a container that ends only when it is stopped, or by [Node.Exit].
const Forever time.Duration = -1

// Fate is how a container ends if nothing stops it. The zero Fate is to succeed at once.
type Fate struct {
	After    time.Duration
	ExitCode int
}

// ByCommand acts out `true`, `false` and `sleep SECONDS`. Any other command runs [Forever].
func ByCommand(order api.StartOrder) Fate {
	switch command := order.Launch.Command; {
	case command[0] == "true":
		return Fate{}
	case command[0] == "false":
		return Fate{ExitCode: 1}
	case command[0] == "sleep" && len(command) == 2:
		if seconds, err := strconv.ParseFloat(command[1], 32); err == nil && seconds >= 0 && seconds < longestSleep.Seconds() {
			return Fate{After: time.Duration(seconds * float64(time.Second))}
		}
	}
	return Fate{After: Forever}
}

// longestSleep keeps a stated time within what a duration can hold.
const longestSleep = 100 * 365 * 24 * time.Hour
