package record

import "strings"

// InQueue reports whether the application is in a queue or below it. The queue is given by path or short name.
func (a *App) InQueue(queue string) bool { return strings.Contains("."+a.Queue+".", "."+queue+".") }
