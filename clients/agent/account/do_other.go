//go:build !linux

package account

const canSwitch = false

// Do runs work with the account's rights to files. Here every account is the agent's own.
func (Account) Do(work func() error) error { return work() }
