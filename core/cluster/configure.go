package cluster

import (
	"time"

	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// ConfigText returns the text of the configuration in force.
func (s *State) ConfigText() string { return s.configTexts.Text }

// Configure replaces the configuration, whole or not at all.
func (s *State) Configure(by record.Caller, text string) error {
	texts := s.configTexts
	texts.Text, texts.ChangedAt = text, s.now
	if err := s.configure(texts); err != nil {
		return err
	}
	s.audit(by, "config.apply", "cluster", "")
	return nil
}

// ConfigFile is a server's --config file, as it is at a start.
type ConfigFile struct {
	Path, Text string
	EditedAt   record.Time
	// Differs means that its own server, one of several, last started with another text.
	Differs bool
}

// editSlack is how far the clock of a file's edit may be behind the server's.
const editSlack = 2 * time.Second

// ConfigureFromFile applies the file if it is a new one, or was edited after the last change to the
// configuration. So the latest change wins, whichever way it came, and a restart undoes none.
func (s *State) ConfigureFromFile(file ConfigFile) error {
	last := s.configTexts
	isOlder := file.EditedAt.Add(editSlack) < last.ChangedAt
	isKnown := file.Text == last.FileText && (isOlder || !file.Differs)
	if isKnown || isOlder && file.Path == last.FilePath {
		last.FileText, last.FilePath = file.Text, file.Path
		s.configTexts, s.changes.batch.Config = last, &last
		return nil
	}
	return s.configure(record.Config{Text: file.Text, FileText: file.Text, FilePath: file.Path, ChangedAt: min(file.EditedAt, s.now)})
}

func (s *State) configure(texts record.Config) error {
	cfg, err := config.Parse(texts.Text)
	if err != nil {
		return err
	}
	if err := s.scheduler.Configure(cfg); err != nil {
		return err
	}
	s.config, s.configTexts = cfg, texts
	s.changes.batch.Config = &texts

	for _, a := range s.sortedApps() {
		if queue := a.scheduled.Queue(); queue != a.Queue {
			a.Queue = queue
			s.changes.apps.add(a)
		}
	}
	// Other deadlines stay as they are, because parked calls were sized for the old ones.
	if !s.gate.open {
		s.shutGate()
	}
	return nil
}
