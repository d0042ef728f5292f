package trace

import "slices"

const (
	maxReasons   = 50
	maxNames     = 1000
	otherReasons = "other reasons"
)

// Note counts the rows or jobs that fared alike, and names the first of them.
type Note struct {
	Reason string   `json:"reason"`
	Count  int      `json:"count"`
	Names  []string `json:"names"`
}

// Notes groups rows or jobs by reason. It counts all of them, in bounded memory.
type Notes []Note

// Add counts one row or job.
func (n *Notes) Add(reason, name string) {
	i := slices.IndexFunc(*n, func(note Note) bool { return note.Reason == reason })
	if i < 0 {
		i = min(len(*n), maxReasons)
		if i == maxReasons {
			reason = otherReasons
		}
		if i == len(*n) {
			*n = append(*n, Note{Reason: reason})
		}
	}
	note := &(*n)[i]
	note.Count++
	if len(note.Names) < maxNames {
		note.Names = append(note.Names, name)
	}
}

// Total returns how many have been added.
func (n Notes) Total() (total int) {
	for _, note := range n {
		total += note.Count
	}
	return total
}
