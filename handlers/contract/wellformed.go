package contract

import "bytes"

// WellFormed checks a body that the contract does not describe, and returns its JSON.
func WellFormed(body []byte) ([]byte, error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	_, err := parse(body)
	return body, err
}
