package ui

import (
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// maxCells bounds a grid. Beyond it each cell stands for several things, and leads to a grid of those.
const maxCells = 1000

// A cell is one square of a grid.
type cell struct{ tone, label, url string }

// A span is the indexes from start up to, but not including, end.
type span struct{ start, end int }

func (s span) size() int { return s.end - s.start }

// zoom returns the part of size things that the visit asks for, which is all of them unless that part exists.
func (v *visit) zoom(size int) span {
	if part := (span{api.OrZero(v.number("from")), min(api.OrZero(v.number("to")), size)}); part.size() > 0 {
		return part
	}
	return span{0, size}
}

func (v *visit) zoomLink(part span) string {
	if v.zoomPrefix == "" {
		path, query, _ := strings.Cut(v.link("from", "", "to", "", "page", ""), "?")
		v.zoomPrefix = path + "?" + strings.TrimPrefix(query+"&", "&")
	}
	return v.zoomPrefix + "from=" + strconv.Itoa(part.start) + "&to=" + strconv.Itoa(part.end)
}

// perCell is how many of the span's things one cell stands for.
func (s span) perCell() int { return max(1, (s.size()+maxCells-1)/maxCells) }

// split cuts the span into parts of at most size.
func (s span) split(size int) (parts []span) {
	for start := s.start; start < s.end; start += size {
		parts = append(parts, span{start, min(start+size, s.end)})
	}
	return parts
}
