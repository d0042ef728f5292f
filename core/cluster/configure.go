package cluster

import (
	"github.com/bobbin-cluster/bobbin/core/config"
	"github.com/bobbin-cluster/bobbin/core/record"
)

// ConfigText returns the text of the configuration in force.
func (s *State) ConfigText() string { return s.configTexts.Text }

// Configure replaces the configuration, whole or not at all.
func (s *State) Configure(by record.Caller, text string) error {
	if err := s.configure(record.Config{Text: text, FileText: s.configTexts.FileText}); err != nil {
		return err
	}
	s.audit(by, "config.apply", "cluster", "")
	return nil
}

// ConfigureFromFile applies the server's --config file if it has been edited since it was last
// applied, so that the latest change wins, whichever way it came. It reports whether it did.
func (s *State) ConfigureFromFile(text string) (bool, error) {
	if text == s.configTexts.FileText {
		return false, nil
	}
	err := s.configure(record.Config{Text: text, FileText: text})
	return err == nil, err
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
