// Package yarnconf translates Hadoop YARN's scheduler configuration into Bobbin's.
//
// It is handed the files' bytes and reads nothing else: no entity, no XInclude, no environment variable.
package yarnconf

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/refusal"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 16 << 20

// File is one of YARN's XML files. Its kind is told from its content.
type File struct {
	Name    string
	Content []byte
}

// Result is a configuration that config.Parse accepts, and how it differs from the files.
type Result struct {
	YAML  string
	Notes []Note
}

// Note is one thing that is not carried over, or that now behaves differently.
type Note struct {
	Subjects []string // keys, elements or queues
	Reason   string
}

// importer keeps the first fault and carries on with defaults, so that reading a setting needs no error check.
type importer struct {
	properties  map[string]*property
	hasSite     bool     // one of the files is a yarn-site.xml
	allocations *element // the root of fair-scheduler.xml
	out         document
	queueCount  int

	subjects map[string][]string // by reason
	reasons  []string            // in order of first use
	err      error
}

// Import translates the files, which may come in any order.
func Import(files []File) (Result, error) {
	im := &importer{properties: map[string]*property{}, subjects: map[string][]string{}}
	im.out.Users, im.out.Partitions = map[string]user{}, map[string]struct{}{}
	im.load(files)
	if im.err == nil {
		im.translate()
	}
	var text string
	if im.err == nil {
		text, im.err = im.out.render()
	}
	if im.err == nil {
		if _, err := config.Parse(text); err != nil {
			im.err = untranslatable(text, err)
		}
	}
	if im.err != nil {
		return Result{}, refusal.Invalid.New("invalid_yarn_config", "%v", im.err)
	}
	result := Result{YAML: text}
	for _, reason := range im.reasons {
		result.Notes = append(result.Notes, Note{Subjects: unique(im.subjects[reason]), Reason: reason})
	}
	return result, nil
}

// untranslatable quotes the line at fault, since nobody will see the text that its number is of.
func untranslatable(text string, err error) error {
	place, problem, _ := strings.Cut(err.Error(), ": ")
	if number, bad := strconv.Atoi(strings.TrimPrefix(place, "line ")); bad == nil {
		line := strings.TrimSpace(strings.Split(text, "\n")[number-1])
		return fmt.Errorf("the files translate to %.200q, which Bobbin refuses: %s", line, problem)
	}
	return fmt.Errorf("the files go beyond what Bobbin can be configured to do: %w", err)
}

// load reads the files. As in Hadoop, the one that lists the capacity queues overrides the others.
func (im *importer) load(files []File) {
	var sites, capacities [][]*property
	for _, file := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Name, b.Name) }) {
		root := im.parseXML(file)
		switch {
		case root == nil:
		case root.name == "allocations" && im.allocations != nil:
			im.fail(file.Name, "is a second allocation file, and a cluster has one")
		case root.name == "allocations":
			im.allocations = root
		case root.name != "configuration":
			im.fail(file.Name, "starts with <%.60s>: YARN's files start with <configuration> or <allocations>", root.name)
		default:
			list := im.listProperties(root)
			if slices.ContainsFunc(list, func(p *property) bool { return p.key == rootQueuesKey }) {
				capacities = append(capacities, list)
			} else {
				sites = append(sites, list)
				im.hasSite = im.hasSite || isSite(file.Name, list)
			}
		}
	}
	if len(capacities) > 1 {
		im.fail(rootQueuesKey, "is in %d of the files: give those of one cluster", len(capacities))
	}
	for _, p := range slices.Concat(append(sites, capacities...)...) {
		im.define(p)
	}
}

// isSite tells a yarn-site.xml from a resource-types.xml. With no properties, only the name can.
func isSite(name string, list []*property) bool {
	return len(list) == 0 && strings.Contains(filepath.Base(name), "yarn-site") ||
		slices.ContainsFunc(list, func(p *property) bool { return !strings.HasPrefix(p.key, resourceTypesKey) })
}

func (im *importer) translate() {
	im.out.Scheduler = im.scheduler()
	im.site()
	switch im.out.Scheduler {
	case config.Capacity:
		im.capacity()
	case config.Fair:
		im.fair()
	default:
		im.out.Root.MasterShare = whole() // FIFO does not limit masters
		im.out.Root.OnDemand = &queue{}   // and takes any name for its one line
		im.noteMemoryOnly("FifoScheduler")
		im.note("FifoScheduler", "all applications still wait in one line, but each is now listed under the queue that it names")
	}
	im.noteUnread()
}

func (im *importer) fail(subject, format string, args ...any) {
	if im.err == nil {
		im.err = fmt.Errorf("%s: %s", im.located(subject), fmt.Sprintf(format, args...))
	}
}

// located puts its file and line before a property's name. An element's name has them already.
func (im *importer) located(subject string) string {
	if p := im.properties[subject]; p != nil {
		return p.where + " " + subject
	}
	return subject
}

func (im *importer) note(subject, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if im.subjects[reason] == nil {
		im.reasons = append(im.reasons, reason)
	}
	im.subjects[reason] = append(im.subjects[reason], subject)
}

// unique drops repeats and keeps the order.
func unique(words []string) (kept []string) {
	seen := map[string]bool{}
	for _, word := range words {
		if !seen[word] {
			seen[word], kept = true, append(kept, word)
		}
	}
	return kept
}
