package ui

import (
	"strconv"

	"github.com/bobbin-cluster/bobbin/clients/api"
)

// A choice is one link of a row in which one is chosen.
type choice struct {
	label, url string
	isChosen   bool
}

// An option is a value of a parameter. The empty value is the default.
type option struct{ value, label string }

// choices offers the options for a parameter. Choosing one also clears the parameters in resets.
func (v *visit) choices(name string, options []option, resets ...string) []choice {
	var list []choice
	for _, o := range options {
		changes := []string{name, o.value}
		for _, reset := range resets {
			changes = append(changes, reset, "")
		}
		list = append(list, choice{o.label, v.link(changes...), v.query.Get(name) == o.value})
	}
	return list
}

// anchored makes choices lead to a place in the page.
func anchored(choices []choice, anchor string) []choice {
	for i := range choices {
		choices[i].url += anchor
	}
	return choices
}

// pager holds the links around one page of a list. Any may be empty.
type pager struct{ note, first, previous, next string }

// markedPager is for the lists that the API cuts into pages, which go only forwards.
func (v *visit) markedPager(nextMark string) (p pager) {
	if v.text("page") != nil {
		p.first = v.link("page", "")
	}
	if nextMark != "" {
		p.next = v.link("page", nextMark)
	}
	return p
}

// cutPage returns the page of a whole list that the visit asks for.
func cutPage[T any](v *visit, list []T, size int) ([]T, pager) {
	if len(list) <= size {
		return list, pager{}
	}
	index := min(api.OrZero(v.number("page")), (len(list)-1)/size)
	start, end := index*size, min((index+1)*size, len(list))
	p := pager{note: count(start+1) + "–" + count(end) + " of " + count(len(list))}
	if index > 0 {
		p.previous = v.link("page", strconv.Itoa(index-1))
	}
	if end < len(list) {
		p.next = v.link("page", strconv.Itoa(index+1))
	}
	return list[start:end], p
}
