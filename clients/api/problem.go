package api

// Error returns the cause and the fix, so that a refusal can be returned as an error.
func (p *Problem) Error() string { return p.Detail }
